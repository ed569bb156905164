# Publishes the image, the chart and the npm package for a tag such as v1.2.3. It needs the secret NPM_TOKEN.
name: Release

on:
  push:
    tags: ["v*.*.*"]

permissions:
  contents: read

concurrency:
  group: release-${{ github.ref }}

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3

      - name: Check that the tag is the package's version
        run: |
          version="$(node --print 'require("./package.json").version')"
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but package.json has version $version."
            exit 1
          fi
          {
            echo "VERSION=$version"
            echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"
            if [[ "$version" == *-* ]]; then echo "PRERELEASE=true"; else echo "PRERELEASE=false"; fi
          } >> "$GITHUB_ENV"

      - run: npm ci
      - run: npm run typecheck
      - run: npm run test:unit

      # Both are packed before anything is published, so that a mistake publishes nothing.
      - name: Pack the chart and the package
        run: |
          sed -i "s|^  repository: pulumi-unwind$|  repository: $REGISTRY/pulumi-unwind|" deploy/chart/values.yaml
          sed -i -E "s/^(version|appVersion): .*/\1: $VERSION/" deploy/chart/Chart.yaml
          find deploy/hooks -name '*.yaml' -exec sed -i -E "s| pulumi-unwind:[^ ]+$| $REGISTRY/pulumi-unwind:$VERSION|" {} +
          npm pkg set "repository=github:$GITHUB_REPOSITORY"
          mkdir "$RUNNER_TEMP/chart" "$RUNNER_TEMP/npm"
          helm lint --strict deploy/chart
          helm package deploy/chart --destination "$RUNNER_TEMP/chart"
          npm pack --pack-destination "$RUNNER_TEMP/npm"

      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/build-push-action@v6
        with:
          context: .
          file: deploy/Dockerfile
          platforms: linux/amd64,linux/arm64
          tags: ${{ env.REGISTRY }}/pulumi-unwind:${{ env.VERSION }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
          push: true

      - name: Publish the chart
        env:
          TOKEN: ${{ github.token }}
        run: |
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          helm push "$RUNNER_TEMP/chart/pulumi-unwind-$VERSION.tgz" "oci://$REGISTRY/charts"

      - name: Publish the package
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          if [ "$PRERELEASE" = true ]; then tag=next; else tag=latest; fi
          npm publish "$RUNNER_TEMP/npm/pulumi-unwind-$VERSION.tgz" --provenance --access public --tag "$tag"

      - name: Create the GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$PRERELEASE"
