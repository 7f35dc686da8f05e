name: Set up CUDA with cukiln
description: Installs a minimal CUDA toolkit, and puts a caching nvcc first on PATH for later steps.

inputs:
  cuda:
    description: The CUDA version, in quotes, such as "12.8".
    required: true
  url:
    description: The address of cukiln's release archive. {platform} and {archive} stand for this runner's platform, and tar.gz or zip.
    required: true
  sha256:
    description: That archive's SHA-256. For several platforms, give the lines of the release's SHA256SUMS.
    required: true
  components:
    description: Parts beyond nvcc, cudart and CCCL, with spaces between, such as "cublas curand".
    default: ""
  source:
    description: Where the toolkit comes from; one of auto, installed, conda, redist and pypi.
    default: auto
  key:
    description: Tells apart the caches of a job's other matrix cells.
    default: ""
  size:
    description: The most that the cache may hold.
    default: 2G

outputs:
  root:
    description: The toolkit's folder.
    value: ${{ steps.install.outputs.root }}

runs:
  using: composite
  steps:
    # GitHub lets a pull request read its base's caches, and write only its own.
    - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/cukiln-home/cache
        key: cukiln-${{ github.job }}-${{ runner.os }}-${{ runner.arch }}-${{ inputs.cuda }}-${{ inputs.key }}@${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: cukiln-${{ github.job }}-${{ runner.os }}-${{ runner.arch }}-${{ inputs.cuda }}-${{ inputs.key }}@
    - id: install
      shell: bash
      env:
        INPUT_CUDA: ${{ inputs.cuda }}
        INPUT_URL: ${{ inputs.url }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_COMPONENTS: ${{ inputs.components }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_SIZE: ${{ inputs.size }}
      # Setting later steps' variables is this action's whole purpose.
      run: | # zizmor: ignore[github-env]
        before=$(env)
        case $RUNNER_OS-$RUNNER_ARCH in
          Linux-X64) platform=linux-64 archive=tar.gz ;;
          Linux-ARM64) platform=linux-aarch64 archive=tar.gz ;;
          Windows-*) platform=win-64 archive=zip ;;
          *) echo "::error::cukiln does not run on $RUNNER_OS $RUNNER_ARCH" && exit 1 ;;
        esac
        url=${INPUT_URL//'{platform}'/$platform}
        cd "$RUNNER_TEMP" && cd "$(mktemp -d cukiln.XXXXXX)"
        curl --fail --silent --show-error --location --globoff --retry 3 --output archive --url "${url//'{archive}'/$archive}"
        sum=$(sha256sum < archive | cut -c -64)
        if [[ ${INPUT_SHA256,,} != *"$sum"* ]]; then
          echo "::error::the archive for $platform has the SHA-256 $sum, which is not in the input sha256" && exit 1
        fi
        if [[ $archive == zip ]]; then unzip -q archive; else tar -xf archive; fi
        program=$(find "$PWD" -type f '(' -name cukiln -o -name cukiln.exe ')' | grep .)
        cd "$GITHUB_WORKSPACE"

        export PATH=${program%/*}:$PATH CUKILN_HOME=$RUNNER_TEMP/cukiln-home CUKILN_CACHE_SIZE=$INPUT_SIZE
        read -ra components <<< "${INPUT_COMPONENTS//[,$'\n']/ }"
        after=$(cukiln exec "--cuda=$INPUT_CUDA" "--source=$INPUT_SOURCE" "${components[@]/#/--component=}" -- env)
        # On Windows, names have no case, and this shell's `env` shows PATH in its own form.
        caseless=() native=(cat)
        if [[ $RUNNER_OS == Windows ]]; then caseless=(-i) native=(cygpath --windows --file -); fi
        grep "${caseless[@]}" -vxFf <(echo "$before") <<< "$after" | grep -vE '^(_|SHLVL|PATH|PWD|OLDPWD)=' >> "$GITHUB_ENV"
        sed -n 's/^PATH=//p' <<< "$after" | tr : '\n' | sed "\\|^${program%/*}\$|q" | tac | "${native[@]}" >> "$GITHUB_PATH"
        echo "root=$(sed -n 's/^CUDA_HOME=//p' <<< "$after")" >> "$GITHUB_OUTPUT"
