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
      # Imports run one way: cmd, plugins, program, command, component, host, shape, client, transport, and then
      # message, provider, selector and jndi. Each rule names the packages at and below a layer, and denies them the one above.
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
            - "**/internal/{program,command,host,shape,client,transport,message,provider,selector,jndi}/**"
            - "**/internal/component/{connection,convert,fields,input,inspect,metrics,outcome,output,request,restore,selectorfn}/**"
            - "!$test"
          deny:
            - pkg: github.com/benthos-jms/benthos-jms/plugins/sql
            - pkg: github.com/benthos-jms/benthos-jms/plugins/kafka
            - pkg: github.com/benthos-jms/benthos-jms/plugins/s3
            - pkg: github.com/benthos-jms/benthos-jms/internal/component/sql
            - pkg: github.com/benthos-jms/benthos-jms/internal/component/kafka
            - pkg: github.com/benthos-jms/benthos-jms/internal/component/s3
        below-program:
          files: ["**/internal/**"]
          deny:
            - pkg: github.com/benthos-jms/benthos-jms/internal/program
        below-command:
          files: ["**/internal/**", "!**/internal/{program,command}/**"]
          deny:
            - pkg: github.com/benthos-jms/benthos-jms/internal/command
        below-component:
          files: ["**/internal/**", "!**/internal/{program,command,component}/**", "!**/internal/extras/registry/**"]
          deny:
            - pkg: github.com/benthos-jms/benthos-jms/internal/component
        below-host:
          files: ["**/internal/**", "!**/internal/{program,command,component}/**", "!**/internal/extras/registry/**"]
          deny:
            - pkg: github.com/benthos-jms/benthos-jms/internal/host
        # Only internal/host may reach into Benthos, so the packages that wire it up have no use for reflection.
        only-host-reflects:
          files: ["**/cmd/**", "**/plugins/**", "**/internal/{program,command,shape}/**", "**/internal/component/{fields,outcome}/**", "!$test"]
          deny:
            - pkg: reflect
            - pkg: unsafe
        below-benthos:
          files: ["**/internal/**", "!**/internal/{program,command,component,extras,host,shape}/**"]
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
