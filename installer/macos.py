"""macOS: the app's bundle, in a disk image."""

import shutil

from installer import licences
from installer.target import DIST, VERSION, Target, run, tool

_APP = "Fairdesk.app"
_PROJECT_TYPE = "app.fairdesk.project"
BUNDLE = {
    "name": _APP,
    "bundle_identifier": "app.fairdesk",
    "version": VERSION,
    "info_plist": {
        "LSMinimumSystemVersion": "14.0",  # torch's
        "CFBundleDocumentTypes": [
            {
                "CFBundleTypeName": "Fairdesk project",
                "CFBundleTypeRole": "Editor",
                "LSHandlerRank": "Owner",
                "LSItemContentTypes": [_PROJECT_TYPE],
            }
        ],
        "UTExportedTypeDeclarations": [
            {
                "UTTypeIdentifier": _PROJECT_TYPE,
                "UTTypeDescription": "Fairdesk project",
                "UTTypeConformsTo": ["public.data", "public.content"],
                "UTTypeTagSpecification": {"public.filename-extension": ["fairdesk"]},
            }
        ],
    },
}


def check_tools() -> None:
    tool("hdiutil", "It comes with macOS: put /usr/bin on the PATH.")


def package(target: Target) -> None:
    disk = target.stage / "disk"
    disk.mkdir()
    (target.stage / _APP).rename(disk / _APP)
    (disk / "Applications").symlink_to("/Applications")
    shutil.copy(target.stage / licences.FILE, disk)
    image = DIST / f"{target.stem}.dmg"
    run(
        "hdiutil",
        "create",
        "-volname",
        "Fairdesk",
        "-srcfolder",
        disk,
        "-format",
        "ULFO",
        "-ov",
        image,
    )
