// The text of the workflow. It holds nothing of the matrix, and no script in it holds text from the
// config or from an event: cukiln reads those itself.
#pragma once
#include <string_view>

#include "config/table.h"

namespace cukiln::engines {

inline const config::Variables kActions = {
    {"checkout", "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1"},
    {"upload", "actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0"},
    {"download", "actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1"},
    {"restore", "actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5"},
    {"save", "actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5"}};

// «NAME» is a value. A line that holds nothing else goes if the value is empty.
inline constexpr std::string_view kWorkflow =
    R"yaml(«mark» from cukiln.toml. Change that file, not this one.
name: cukiln

on:
  push:
    branches: «branches»
«pull_request»
  merge_group:
    branches: «branches»
«schedule»
  workflow_dispatch:
    inputs:
      set:
        description: A set of the matrix; empty for every job

permissions:
  contents: read

concurrency:
  group: cukiln-${{ github.event_name }}-${{ («is_pull_request») && github.ref || github.run_id }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  plan:
«owner_if»
    runs-on: «control»
    timeout-minutes: 15
«environment»
«plan_permissions»
    outputs:
      builds: ${{ steps.cukiln.outputs.builds }}
    steps:
      - uses: «checkout»
        with: {persist-credentials: false, fetch-depth: «depth», submodules: «submodules»}
«fetch»
«records»
      - id: cukiln
        run: cukiln github-step plan
«in_project»
«plan_env»
      - uses: «upload»
        with: {name: cukiln, path: "${{ runner.temp }}/cukiln", overwrite: true, if-no-files-found: error}

  build:
    name: ${{ matrix.id }}
    needs: plan
    if: needs.plan.outputs.builds != '[]'
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.builds || '[]') }}
    runs-on: «labels»
    timeout-minutes: «build_timeout»
«environment»
    env: {CUKILN_JOB: "${{ matrix.id }}", CUKILN_PLATFORM: "${{ matrix.platform }}"}
    steps:
      - uses: «checkout»
        with: {persist-credentials: false, submodules: «submodules»}
«install»
      # GitHub lets a pull request read its base's caches, and write only its own.
      - uses: «restore»
        with:
          path: ${{ runner.temp }}/cukiln-home/cache
          key: ${{ matrix.id }}@${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ${{ matrix.id }}@
«msvc»
«build_before»
      - id: cukiln
        run: cukiln github-step build
«in_project»
«secrets»
«windows_build»
      - if: ${{ !cancelled() && «compiled» }}
        uses: «save»
        with:
          path: ${{ runner.temp }}/cukiln-home/cache
          key: ${{ matrix.id }}@${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() && «bundled» }}
        uses: «upload»
        with:
          name: bundles-${{ matrix.id }}
          path: «bundles»
          include-hidden-files: true
          compression-level: 0
          overwrite: true
          if-no-files-found: error
«put_results»
«build_after»

  # A GPU machine is asked for only once its bundle exists.
  select:
    needs: [plan, build]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: «control»
    timeout-minutes: 15
    outputs:
      tests: ${{ steps.cukiln.outputs.tests }}
    steps:
«install»
«get_results»
      - id: cukiln
        run: cukiln github-step select

  test:
    name: ${{ matrix.id }}
    needs: select
    if: ${{ !cancelled() && needs.select.result == 'success' && needs.select.outputs.tests != '[]' }}
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.select.outputs.tests || '[]') }}
    runs-on: «labels»
«container»
    timeout-minutes: «test_timeout»
    env: {CUKILN_JOB: "${{ matrix.id }}", CUKILN_PLATFORM: "${{ matrix.platform }}"}
    steps:
«install»
      - uses: «download»
        with: {name: "bundles-${{ matrix.build }}", path: .cukiln/bundles}
«test_before»
      - run: cukiln github-step test
«put_results»
«test_after»

  # Mark this job as required.
  gate:
    needs: [plan, build, select, test]
    if: always()«and_owner»
«environment»
    runs-on: «control»
    timeout-minutes: 15
    steps:
      - uses: «checkout»
        with: {persist-credentials: false}
«install»
«get_results»
«records»
      - run: cukiln github-step gate
«in_project»
        env:
          CUKILN_NEEDS: ${{ join(needs.*.result, ' ') }}
«secret_lines»
«save_records»
)yaml";

inline constexpr std::string_view kFetch = R"yaml(      - name: Fetch cukiln
        env:
          RELEASES: |
«releases»
        run: |
          mkdir -p "$RUNNER_TEMP/cukiln" && cd "$(mktemp -d "$RUNNER_TEMP/fetch.XXXXXX")"
          printf %s "$RELEASES" | while read -r platform sha256 url; do
            curl --fail --silent --show-error --location --globoff --retry 3 --output archive "$url"
            echo "$sha256  archive" | sha256sum --check
            mkdir "$platform"
            case $platform in win-*) unzip -q archive -d "$platform" ;; *) tar -xf archive -C "$platform" ;; esac
            program=$(find "$platform" -type f '(' -name cukiln -o -name cukiln.exe ')' | grep .)
            mv "${program%/*}" "$RUNNER_TEMP/cukiln/$platform"
          done
          echo "$RUNNER_TEMP/cukiln/linux-64" >> "$GITHUB_PATH")yaml";

inline constexpr std::string_view kGetPlan = R"yaml(      - uses: «download»
        with: {name: cukiln, path: "${{ runner.temp }}/cukiln"})yaml";

inline constexpr std::string_view kOffer = R"yaml(
      - name: Put cukiln on PATH
        run: cd "$RUNNER_TEMP/cukiln" && chmod -R +x . && echo "$RUNNER_TEMP/cukiln/${CUKILN_PLATFORM:-linux-64}" >> "$GITHUB_PATH")yaml";

inline constexpr std::string_view kRecords = R"yaml(      - uses: «restore»
        with:
          path: ${{ runner.temp }}/cukiln-home/cache
          key: cukiln-records@${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: cukiln-records@)yaml";

inline constexpr std::string_view kSaveRecords =
    R"yaml(      - if: ${{ !cancelled() && !(«is_pull_request») }}
        uses: «save»
        with:
          path: ${{ runner.temp }}/cukiln-home/cache
          key: cukiln-records@${{ github.run_id }}-${{ github.run_attempt }})yaml";

inline constexpr std::string_view kPutResults = R"yaml(      - if: ${{ !cancelled() }}
        uses: «upload»
        with: {name: "results-${{ matrix.id }}", path: "${{ runner.temp }}/cukiln-results", overwrite: true, if-no-files-found: error})yaml";

inline constexpr std::string_view kGetResults = R"yaml(      - uses: «download»
        with: {pattern: results-*, merge-multiple: true, path: "${{ runner.temp }}/cukiln-results"})yaml";

inline constexpr std::string_view kMsvc = R"yaml(      - name: Enter the MSVC environment
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $arch = if ($env:CUKILN_PLATFORM -eq 'win-arm64') { 'arm64' } else { 'x64' }
          $root = & "${env:ProgramFiles(x86)}\Microsoft Visual Studio\Installer\vswhere.exe" -latest -products * -property installationPath
          $env:VCVARS = "`"$root\VC\Auxiliary\Build\vcvarsall.bat`" $arch"
          $before = cmd /c set
          $after = cmd /c 'call %VCVARS% >nul && set'
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          $after | Where-Object { $before -notcontains $_ } | Out-File $env:GITHUB_ENV -Append)yaml";

// Git's bash would put its own link.exe before MSVC's.
inline constexpr std::string_view kWindowsBuild = R"yaml(        if: runner.os != 'Windows'
      - id: windows
        if: runner.os == 'Windows'
        shell: pwsh
        run: cukiln github-step build
«in_project»
«secrets»)yaml";

}  // namespace cukiln::engines
