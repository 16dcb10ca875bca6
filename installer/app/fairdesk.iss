; installer/windows.py defines Version, Flavour and Stage.
#define Window "{app}\fairdesk-window.exe"

[Setup]
AppId=Fairdesk
AppName=Fairdesk
AppVersion={#Version}
AppVerName=Fairdesk {#Version} ({#Flavour})
; For this user alone, so that no administrator is needed.
PrivilegesRequired=lowest
DefaultDirName={autopf}\Fairdesk
DisableProgramGroupPage=yes
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
MinVersion=10.0.17763
ChangesAssociations=yes
SetupIconFile={#Stage}\fairdesk.ico
UninstallDisplayIcon={#Window}
WizardStyle=modern
SolidCompression=yes
#if Flavour == "cuda"
; Too large for one file.
DiskSpanning=yes
DiskSliceSize=2000000000
#endif

[Tasks]
Name: desktopicon; Description: "{cm:CreateDesktopIcon}"; Flags: unchecked

[InstallDelete]
; The libraries of an earlier version, or of the other flavour, must not mix with these.
Type: filesandordirs; Name: "{app}\_internal"

[Files]
Source: "{#Stage}\fairdesk\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\Fairdesk"; Filename: "{#Window}"
Name: "{autodesktop}\Fairdesk"; Filename: "{#Window}"; Tasks: desktopicon

[Registry]
Root: HKA; Subkey: "Software\Classes\.fairdesk"; ValueType: string; ValueData: "Fairdesk.Project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Fairdesk.Project"; ValueType: string; ValueData: "Fairdesk project"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Fairdesk.Project\DefaultIcon"; ValueType: string; ValueData: "{#Window},0"
Root: HKA; Subkey: "Software\Classes\Fairdesk.Project\shell\open\command"; ValueType: string; ValueData: """{#Window}"" ""%1"""

[Run]
Filename: "{#Window}"; Description: "{cm:LaunchProgram,Fairdesk}"; Flags: nowait postinstall skipifsilent
