version: "2"
linters:
  default: standard
  # Not unconvert: a conversion of a product is what keeps Go from fusing it with an addition.
  enable: [depguard, errorlint, lll, misspell, revive, unparam]
  settings:
    lll: {line-length: 120, tab-width: 4}
    # Imports point down the table in CONTRIBUTING.md. Each floor may import itself and those below it.
    depguard:
      rules:
        base:
          files: ['${base-path}/internal/base/**', '!$test']
          list-mode: lax
          deny: &above [{pkg: github.com/gosz/, desc: imports must point down the table in CONTRIBUTING.md}]
          allow: [&base github.com/gosz/gosz/internal/base/]
        gpu:
          files: ['${base-path}/gpu/*.go', '!$test']
          list-mode: lax
          deny: *above
          allow: [*base, &gpu github.com/gosz/gosz/gpu$]
        codec:
          files: ['${base-path}/{codec,archive}/*.go', '!$test']
          list-mode: lax
          deny: *above
          allow: [*base, *gpu, &codec github.com/gosz/gosz/codec$, &archive github.com/gosz/gosz/archive]
        stage:
          files: ['${base-path}/{stage,internal/stage}/**', '!$test']
          list-mode: lax
          deny: *above
          allow: [*base, *gpu, *codec, *archive,
            &stage github.com/gosz/gosz/stage/, &shared github.com/gosz/gosz/internal/stage/]
        frame:
          files: ['${base-path}/internal/frame/**', '!$test']
          list-mode: lax
          deny: *above
          allow: [*base, *gpu, *codec, *archive, *stage, *shared, &frame github.com/gosz/gosz/internal/frame]
        pipeline:
          files: ['${base-path}/pipeline/**', '!$test']
          list-mode: lax
          deny: *above
          allow: [*base, *gpu, *codec, *archive, *stage, *shared, *frame, &pipeline github.com/gosz/gosz/pipeline]
        variants:
          files: ['${base-path}/{auto,variants,internal/variants}/**', '!$test']
          list-mode: lax
          deny: *above
          allow: [*base, *gpu, *codec, *archive, *stage, *shared, *frame, *pipeline,
            &auto github.com/gosz/gosz/auto, &variants github.com/gosz/gosz/variants/]
        store:
          files: ['${base-path}/internal/store/**', '!$test']
          list-mode: lax
          deny: *above
          allow: [*base, *gpu, *codec, *archive, *stage, *shared, *frame, *pipeline, *auto, *variants,
            &store github.com/gosz/gosz/internal/store/]
        root:
          files: ['${base-path}/*.go', '!$test']
          list-mode: lax
          deny: *above
          allow: [*base, *gpu, *codec, *archive, *stage, *shared, *frame, *pipeline, *auto, *variants, *store,
            github.com/gosz/gosz/internal/variants/]
        # From here up it is shorter to name the floors above.
        files:
          files: ['${base-path}/{arrayio,cuszpstream,internal/files}/**', '!$test']
          list-mode: lax
          deny: [{pkg: github.com/gosz/gosz/stencil}, {pkg: github.com/gosz/gosz/tucker},
            &bench {pkg: github.com/gosz/gosz/bench}, &cli {pkg: github.com/gosz/gosz/cli}]
        applications:
          files: ['${base-path}/{stencil,tucker}/**', '!$test']
          list-mode: lax
          deny: [*bench, *cli]
        bench:
          files: ['${base-path}/bench/**', '!$test']
          list-mode: lax
          deny: [*cli]
  exclusions:
    rules:
      # Structs that mirror a kernel's have fields that only the kernel uses.
      - {linters: [unused], text: ^field, path: (device|closed|staged|limits)\.go$}
formatters:
  enable: [gofmt]
issues: {max-issues-per-linter: 0, max-same-issues: 0}
