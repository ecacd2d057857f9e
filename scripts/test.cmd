@echo off
rem Sets everything up, then runs pytest with these arguments.
setlocal
call "%~dp0setup.cmd" [test]
if errorlevel 1 exit /b 1
cd /d "%~dp0.."
.venv\Scripts\python.exe -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal %*
exit /b %errorlevel%
