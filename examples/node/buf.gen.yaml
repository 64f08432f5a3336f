version: v2
inputs:
  - directory: ../../proto
    paths: [../../proto/hushwave/v1/identity.proto]
plugins:
  - local: protoc-gen-es
    out: generated
    opt: target=js
