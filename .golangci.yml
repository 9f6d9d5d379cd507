version: "2"
linters:
  default: standard
  # Not unconvert: a conversion of a product is what keeps Go from fusing it with an addition.
  enable: [errorlint, lll, misspell, revive, unparam]
  settings:
    lll: {line-length: 120, tab-width: 4}
  exclusions:
    rules:
      # Structs that mirror a kernel's have fields that only the kernel uses.
      - {linters: [unused], text: ^field, path: (device|closed|staged)\.go$}
formatters:
  enable: [gofmt]
