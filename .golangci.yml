version: "2"
run:
  build-tags: [heavy]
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
      # Imports run one way: cmd, plugins, command, component, shape, client, transport, and then message,
      # provider, selector and jndi. Each rule names the packages at and below a layer, and denies them the one above.
      rules:
        only-cmd-imports-extras:
          files: ["**/internal/**", "**/plugins/**"]
          deny:
            - pkg: github.com/benthos-jms/benthos-jms/internal/extras
        below-plugins:
          files: ["**/internal/**", "!$test"]
          deny:
            - pkg: github.com/benthos-jms/benthos-jms/plugins
        # A program that imports plugins/jms must link no database driver. tests/compat checks indirect imports.
        jms-stands-alone:
          files:
            - "**/plugins/jms/**"
            - "**/internal/{command,shape,client,transport,message,provider,selector,jndi}/**"
            - "**/internal/component/{connection,convert,fields,input,inspect,metrics,outcome,output,request,restore,selectorfn}/**"
            - "!$test"
          deny:
            - pkg: github.com/benthos-jms/benthos-jms/plugins/sql
            - pkg: github.com/benthos-jms/benthos-jms/plugins/kafka
            - pkg: github.com/benthos-jms/benthos-jms/plugins/s3
            - pkg: github.com/benthos-jms/benthos-jms/internal/component/sql
            - pkg: github.com/benthos-jms/benthos-jms/internal/component/kafka
            - pkg: github.com/benthos-jms/benthos-jms/internal/component/s3
        below-command:
          files: ["**/internal/**", "!**/internal/command/**"]
          deny:
            - pkg: github.com/benthos-jms/benthos-jms/internal/command
        below-component:
          files: ["**/internal/**", "!**/internal/{command,component}/**"]
          deny:
            - pkg: github.com/benthos-jms/benthos-jms/internal/component
        below-benthos:
          files: ["**/internal/**", "!**/internal/{command,component,extras,shape}/**"]
          deny:
            - pkg: github.com/redpanda-data/benthos
            - pkg: github.com/benthos-jms/benthos-jms/internal/shape
        below-client:
          files: ["**/internal/{transport,message,provider,selector,jndi}/**"]
          deny:
            - pkg: github.com/benthos-jms/benthos-jms/internal/client
        below-transport:
          files: ["**/internal/{message,provider,selector,jndi}/**"]
          deny:
            - pkg: github.com/benthos-jms/benthos-jms/internal/transport
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
