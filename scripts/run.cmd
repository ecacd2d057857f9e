@echo off
rem Sets everything up, then starts gdviz with these arguments.
call "%~dp0setup.cmd"
if errorlevel 1 exit /b 1
"%~dp0..\.venv\Scripts\gdviz.exe" %*
exit /b %errorlevel%
