version: "2"
linters:
  default: standard
  # Not unconvert: a conversion of a product is what keeps Go from fusing it with an addition.
  enable: [errorlint, misspell, revive, unparam]
formatters:
  enable: [gofmt]
