name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0
  TARGET: x86_64-unknown-linux-musl

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/test.yml

  # The scripts need GNU's tools, so the notices are gathered and the archives packed on Linux.
  notices:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: |
          mkdir notices
          for target in aarch64-apple-darwin x86_64-pc-windows-msvc; do scripts/notices.sh "$target" >"notices/$target"; done
      - uses: actions/upload-artifact@v4
        with: { name: notices, path: notices }

  systems:
    needs: notices
    strategy:
      matrix:
        include:
          - { runner: macos-15, target: aarch64-apple-darwin, binary: ferrosol }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, binary: ferrosol.exe }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: ${{ matrix.binary }}
      # So that the binary needs no redistributable.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - run: git config --global core.longpaths true
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - uses: actions/download-artifact@v4
        with: { name: notices, path: notices }
      - run: cp "notices/$TARGET" LICENSE-THIRD-PARTY
      - uses: PyO3/maturin-action@v1
        with:
          maturin-version: v1.16.0
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
          target: ${{ matrix.target }}
          args: --release --out built
      - run: |
          cp "target/$TARGET/release/$BINARY" built
          "built/$BINARY" -chdir=examples/hello apply -auto-approve
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.target }}", path: built }

  build:
    needs: systems
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with: { persist-credentials: false }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Require the tag's version in Cargo.toml and the changelog
        run: |
          version=${GITHUB_REF_NAME#v}
          [[ $(cargo pkgid -p ferrosol) == *[#@]"$version" ]]
          awk -v heading="## $version" '/^## / { inside = $0 == heading; next } inside' CHANGELOG.md >notes.md
          [[ -s notes.md ]]
      - run: scripts/notices.sh "$TARGET" >LICENSE-THIRD-PARTY
      - uses: mamba-org/setup-micromamba@v2
        with: { init-shell: none, micromamba-binary-path: /usr/local/bin/micromamba }
      - name: Record which code the benchmark runs most
        id: profile
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq musl-tools
          rustup component add llvm-tools
          rustup target add "$TARGET"
          flags=$(scripts/profile.sh "$TARGET")
          echo "flags=$flags" >>"$GITHUB_OUTPUT"
      # The binary is static, so one wheel serves systems with glibc and with musl.
      - uses: PyO3/maturin-action@v1
        env:
          RUSTFLAGS: ${{ steps.profile.outputs.flags }}
        with:
          maturin-version: v1.16.0
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
          target: ${{ env.TARGET }}
          manylinux: auto
          args: --release --out target/dist --compatibility manylinux2014 musllinux_1_1
      - uses: actions/download-artifact@v4
        with: { pattern: "*-*-*", path: built }
      - name: Pack each system's binary as an archive
        run: |
          file "target/$TARGET/release/ferrosol" | grep -E 'statically linked|static-pie linked'
          scripts/release.sh "target/$TARGET/release/ferrosol" "$TARGET"
          for folder in built/*; do
            mv "$folder"/*.whl target/dist
            scripts/release.sh "$folder"/ferrosol* "${folder#built/}" "target/$TARGET/release/ferrosol"
          done
          cd target/dist
          for wheel in *.whl; do sha256sum "$wheel" >"$wheel.sha256"; done
      - name: Run the example from the archive and from the wheel
        run: |
          cd "$(mktemp -d)"
          tar -xzf "$GITHUB_WORKSPACE"/target/dist/*-"$TARGET".tar.gz --strip-components 1
          ./ferrosol -chdir=examples/hello apply -auto-approve
          python3 -m venv wheel
          wheel/bin/pip install --no-index "$GITHUB_WORKSPACE"/target/dist/*linux*.whl
          wheel/bin/ferrosol -chdir=examples/hello plan -detailed-exitcode
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: |
            notes.md
            target/dist

  publish:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { name: release }
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --notes-file notes.md target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
