name: Test and package

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2022, macos-14]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install system packages
        if: runner.os == 'Linux'
        run: sudo bash -c 'source scripts/setup.sh && system_packages xvfb xdotool librsvg2-bin poppler-utils'
      - if: runner.os != 'Windows'
        run: scripts/test
      - if: runner.os == 'Windows'
        shell: cmd
        run: scripts\test.cmd
        env:
          PYTHON: python

  package:
    strategy:
      fail-fast: false
      matrix:
        # A bundle runs on systems no older than the one that built it.
        os: [ubuntu-22.04, ubuntu-24.04-arm, windows-2022, macos-14]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install system packages
        if: runner.os == 'Linux'
        run: sudo bash -c 'source scripts/setup.sh && system_packages xvfb dpkg-dev libwayland-cursor0'
      - name: Install NSIS
        if: runner.os == 'Windows'
        run: choco install nsis --yes --no-progress
      - run: python scripts/package
      - name: Install and try the .deb
        if: runner.os == 'Linux'
        run: |
          sudo apt-get install -y ./dist/*.deb
          xvfb-run -a build/package/venv/bin/python scripts/smoke gdviz
      - name: Install and try the Windows program
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          Start-Process -Wait (Get-Item dist\*.exe).FullName /S
          $folder = "$env:LOCALAPPDATA\Programs\gdviz"
          build\package\venv\Scripts\python scripts\smoke --windowed "$folder\gdvizw.exe" "$folder\gdviz.exe"
      - name: Open and try the .dmg
        if: runner.os == 'macOS'
        run: |
          hdiutil attach -mountpoint /Volumes/gdviz dist/*.dmg
          build/package/venv/bin/python scripts/smoke /Volumes/gdviz/gdviz.app/Contents/MacOS/gdviz
      - uses: actions/upload-artifact@v4
        with:
          name: gdviz-${{ runner.os }}-${{ runner.arch }}
          path: dist/
          if-no-files-found: error
