#!/bin/sh
# Gives this folder's Fairdesk a menu entry, an icon and the .fairdesk file type, for you alone.
# Run it again after moving the folder, or with --remove to take them away.
set -eu
cd "$(dirname "$0")/share"
app="$(dirname "$PWD")"
share="${XDG_DATA_HOME:-$HOME/.local/share}"
entry=applications/fairdesk.desktop

if [ "${1:-}" = --remove ]; then
    find . -type f | while read -r file; do rm -f "$share/$file"; done
    echo "Fairdesk is no longer in the menu."
else
    case "$app" in *[\"\`\$\\%]*)
        echo "A menu entry cannot name $app. Move it to a path without \" \` \$ \\ or %." >&2
        exit 2
    esac
    mkdir -p "$share"
    cp -R . "$share"
    { grep -v '^Exec=' "$entry"; echo "Exec=\"$app/fairdesk\" %f"; } >"$share/$entry"
    echo "Fairdesk is in the menu."
fi
# Without these tools, a desktop reads the files by itself.
update-mime-database "$share/mime" >/dev/null 2>&1 || true
update-desktop-database "$share/applications" >/dev/null 2>&1 || true
