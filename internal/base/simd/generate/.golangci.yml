version: "2"
linters:
  default: standard
  settings:
    staticcheck:
      # The generator reads as assembly only with avo's names unqualified.
      dot-import-whitelist:
        - github.com/mmcloughlin/avo/build
        - github.com/mmcloughlin/avo/operand
        - github.com/mmcloughlin/avo/reg
formatters:
  enable: [gofmt]
