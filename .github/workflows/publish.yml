# A tag such as v0.2.0 publishes the three images, and the add-on repository as the branch `add-ons`.
name: Publish

on:
  push:
    tags: ["v*"]

permissions: {}
concurrency: publish

jobs:
  images:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    strategy:
      matrix:
        include:
          - {name: hushwave, context: ., file: deploy/Dockerfile}
          - {name: hushwave-agent, context: ., file: deploy/agent/Dockerfile}
          - name: hushwave-add-on
            context: deploy/home-assistant/hushwave
            file: deploy/home-assistant/hushwave/Dockerfile
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Check that the tag is the project's version
        run: |
          version=$(python -c 'import tomllib; print(tomllib.load(open("pyproject.toml", "rb"))["project"]["version"])')
          test "$GITHUB_REF_NAME" = "v$version"
          echo "VERSION=$version" >> "$GITHUB_ENV"
          echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_ENV"
      - name: Put the wheel beside the add-on
        if: matrix.name == 'hushwave-add-on'
        run: pip wheel --no-deps --wheel-dir deploy/home-assistant/hushwave .
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/build-push-action@v6
        with:
          context: ${{ matrix.context }}
          file: ${{ matrix.file }}
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ env.REGISTRY }}/${{ matrix.name }}:${{ env.VERSION }}
          labels: |
            org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
            ${{ matrix.name == 'hushwave-add-on' && 'io.hass.type=addon' || '' }}
            ${{ matrix.name == 'hushwave-add-on' && format('io.hass.version={0}', env.VERSION) || '' }}

  add-on-repository:
    needs: images
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - name: Push it as the branch add-ons
        run: |
          python3 deploy/home-assistant/make_repository.py "$RUNNER_TEMP/add-ons" \
            "ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/hushwave-add-on" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY#add-ons"
          git switch --orphan add-ons
          git --work-tree "$RUNNER_TEMP/add-ons" add --all
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "Publish $GITHUB_REF_NAME"
          git push --force origin add-ons
