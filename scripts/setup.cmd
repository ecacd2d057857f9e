@echo off
rem Called by run.cmd and test.cmd: a venv with gdviz and the given extras, such as [test].
setlocal
for %%i in ("%~dp0..") do set "root=%%~fi"
set "venv=%root%\.venv"
set "extras=%~1"
if exist "%venv%\Scripts\pip.exe" goto install

rem The installer from python.org puts py on the PATH, but not python.
if not defined PYTHON py --version >nul 2>&1 && set "PYTHON=py"
if not defined PYTHON set "PYTHON=python"
"%PYTHON%" -c "import sys; sys.exit(sys.version_info < (3, 11))"
if not "%errorlevel%"=="0" goto no_python
"%PYTHON%" -m venv "%venv%"
if not "%errorlevel%"=="0" exit /b 1

:install
set "stamp=%venv%\installed%extras%"
if not exist "%stamp%" goto pip
"%venv%\Scripts\python.exe" -c "import filecmp, sys; sys.exit(not filecmp.cmp(*sys.argv[1:], shallow=False))" "%root%\pyproject.toml" "%stamp%"
if "%errorlevel%"=="0" exit /b 0

:pip
echo Installing gdviz into "%venv%" 1>&2
"%venv%\Scripts\python.exe" -m pip install --quiet --editable "%root%%extras%" 1>&2
if not "%errorlevel%"=="0" exit /b 1
copy /y "%root%\pyproject.toml" "%stamp%" >nul
exit /b 0

:no_python
echo gdviz needs Python 3.11 or newer. Get it from python.org, or name one: set PYTHON=C:\path\python.exe 1>&2
exit /b 1
