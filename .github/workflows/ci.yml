name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  # The folders of tests/ that run on the other platforms.
  FOLDERS: base,platform,plan

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: debian:12
      options: --privileged # Tests make network namespaces of their own.
    steps:
      - run: apt-get update && apt-get install --yes git && git config --global safe.directory '*'
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - run: .ci/run

  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container: debian:12
    steps:
      - run: apt-get update && apt-get install --yes git
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      # Tests hold the path of their checkout, so it is one that the other machines can make too.
      - name: Build the releases and their tests
        run: |
          cp -r . /cukiln && cd /cukiln
          .ci/install
          ./dev package
          for target in linux-aarch64 win-64; do ./dev build --target "$target" --release --only "$FOLDERS"; done
          cp -r dist "$GITHUB_WORKSPACE"
          tar -czf "$GITHUB_WORKSPACE/tests.tar.gz" -C / --exclude={.git,.dev,dist,CMakeFiles,'*.a'} cukiln
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: {name: dist, path: dist, if-no-files-found: error}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: {name: tests, path: tests.tar.gz, if-no-files-found: error, retention-days: 1}

  native:
    needs: package
    strategy:
      fail-fast: false
      matrix:
        include:
          - {machine: ubuntu-24.04-arm, target: linux-aarch64, platform: linux-aarch64, cuda: "12.8"}
          - {machine: windows-2022, target: win-64, platform: win-64, cuda: "12.8"}
          - {machine: windows-11-arm, target: win-64, platform: win-arm64}
    runs-on: ${{ matrix.machine }}
    timeout-minutes: 30
    env:
      TARGET: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {path: artifacts}
      - name: Run the tests
        run: |
          # On Windows, / is the top of the current drive.
          if [[ $RUNNER_OS == Windows ]]; then top=${PWD:0:2}; else top='' && sudo install -d -o "$USER" /cukiln; fi
          tar -xzf artifacts/tests/tests.tar.gz -C "$top/"
          for folder in ${FOLDERS//,/ }; do "$top/cukiln/build/$TARGET-release/tests/${folder}_tests"; done
      - name: Install the wheel, and plan for this machine
        run: |
          python -m pip install --no-index --find-links artifacts/dist --target wheel cukiln
          cd wheel && printf '[build.x]\nkind = "cmake"\n' > cukiln.toml
          bin/cukiln plan --json | jq --exit-status '.jobs[0].platform == env.PLATFORM'
      - id: release
        run: |
          cd artifacts/dist
          folder=$(cygpath --mixed "$PWD" 2>/dev/null || pwd)
          echo "url=file:///${folder#/}/$(echo cukiln-*-"$TARGET".*)" >> "$GITHUB_OUTPUT"
          echo "sums=$(cut -c -64 SHA256SUMS | xargs)" >> "$GITHUB_OUTPUT"
      - if: matrix.cuda
        uses: ./
        with:
          cuda: ${{ matrix.cuda }}
          url: ${{ steps.release.outputs.url }}
          sha256: ${{ steps.release.outputs.sums }}
      - name: Compile twice through the cache
        if: matrix.cuda
        run: |
          echo '__global__ void kernel(int* out) { *out = 1; }' > kernel.cu
          nvcc -c kernel.cu -o kernel.o && mv kernel.o first.o
          nvcc -c kernel.cu -o kernel.o && cmp kernel.o first.o
          cukiln cache stats --json | jq --exit-status '.hits == 1'
