; Installs for one user, with no administrator. windows.py puts the !defines above this line.
; Settings are in $APPDATA\gdviz, which neither installing nor uninstalling touches.

Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma
Name "gdviz"
OutFile "${INSTALLER}"
BrandingText "gdviz ${VERSION}"

!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\gdviz"
!define FILE_TYPE "gdviz.experiment"

InstallDir "$LOCALAPPDATA\Programs\gdviz"
InstallDirRegKey HKCU "${UNINSTALL_KEY}" "InstallLocation"

!include LogicLib.nsh
!include MUI2.nsh
!include WinMessages.nsh

!define MUI_ICON "gdviz.ico"
!define MUI_UNICON "gdviz.ico"
!define MUI_FINISHPAGE_RUN "$INSTDIR\gdvizw.exe"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE "English"
!insertmacro MUI_LANGUAGE "SimpChinese"

LangString StillOpen ${LANG_ENGLISH} "gdviz is open. Save your work and close it, then choose Retry."
LangString StillOpen ${LANG_SIMPCHINESE} "gdviz 正在运行。请保存并关闭它，然后选择“重试”。"

; A program that is running cannot be opened for writing.
!macro WaitUntilClosed program
  ${DoWhile} ${FileExists} "$INSTDIR\${program}"
    ClearErrors
    FileOpen $0 "$INSTDIR\${program}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(StillOpen)" /SD IDCANCEL IDRETRY`
      Abort
    ${EndIf}
  ${Loop}
!macroend

!macro RequireClosed
  !insertmacro WaitUntilClosed "gdviz.exe"
  !insertmacro WaitUntilClosed "gdvizw.exe"
!macroend

; By name, so that whatever the user saved in the folder stays.
!macro RemoveProgram
  ${If} ${FileExists} "$INSTDIR\gdvizw.exe"
    RMDir /r "$INSTDIR\_internal"
    RMDir /r "$INSTDIR\licences"
  ${EndIf}
  Delete "$INSTDIR\gdviz.exe"
  Delete "$INSTDIR\gdvizw.exe"
!macroend

!macro AnnounceChanges
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"  ; SHCNE_ASSOCCHANGED
!macroend

Section
  !insertmacro RequireClosed
  !insertmacro RemoveProgram
  SetOutPath "$INSTDIR"
  File /r "gdviz\*"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  ExecWait '"$INSTDIR\gdvizw.exe" --installer-adds-path'

  SetOutPath "$DOCUMENTS"  ; the shortcut's working folder, where file dialogs start
  CreateShortcut "$SMPROGRAMS\gdviz.lnk" "$INSTDIR\gdvizw.exe"

  WriteRegStr HKCU "Software\Classes\.gdviz" "" "${FILE_TYPE}"
  WriteRegStr HKCU "Software\Classes\${FILE_TYPE}" "" "${DOCUMENT}"
  WriteRegStr HKCU "Software\Classes\${FILE_TYPE}\DefaultIcon" "" "$INSTDIR\gdvizw.exe,0"
  WriteRegStr HKCU "Software\Classes\${FILE_TYPE}\shell\open\command" "" '"$INSTDIR\gdvizw.exe" "%1"'

  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayName" "gdviz"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayVersion" "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayIcon" "$INSTDIR\gdvizw.exe,0"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "Publisher" "${AUTHORS}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "InstallLocation" "$INSTDIR"
  WriteRegStr HKCU "${UNINSTALL_KEY}" "UninstallString" '"$INSTDIR\uninstall.exe"'
  WriteRegStr HKCU "${UNINSTALL_KEY}" "QuietUninstallString" '"$INSTDIR\uninstall.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoModify" 1
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoRepair" 1
  SectionGetSize 0 $0
  WriteRegDWORD HKCU "${UNINSTALL_KEY}" "EstimatedSize" $0
  !insertmacro AnnounceChanges
SectionEnd

Section "Uninstall"
  !insertmacro RequireClosed
  ExecWait '"$INSTDIR\gdvizw.exe" --installer-removes-path'
  !insertmacro RemoveProgram
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\gdviz.lnk"
  DeleteRegKey HKCU "Software\Classes\.gdviz"
  DeleteRegKey HKCU "Software\Classes\${FILE_TYPE}"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
  !insertmacro AnnounceChanges
SectionEnd
