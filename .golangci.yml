version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    depguard:
      rules:
        only-the-plugin-knows-benthos:
          files: ["**/internal/**"]
          deny:
            - pkg: github.com/redpanda-data/benthos
              desc: only plugins/jms adapts to Benthos
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
