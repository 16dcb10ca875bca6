import sys

from installer.freezing import freeze
from installer.target import Target

freeze(Target(sys.argv[1]))
