package connection

import (
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

const (
	fieldURLs                 = "urls"
	fieldClientID             = "client_id"
	fieldVirtualHost          = "virtual_host"
	fieldConnectionProperties = "connection_properties"
	fieldConnectTimeout       = "connect_timeout"
	fieldIdleTimeout          = "idle_timeout"
	fieldProvider             = "provider"

	providerAuto = "auto"

	minConnectTimeout     = 10 * time.Millisecond
	minIdleTimeout        = time.Second
	defaultConnectTimeout = 10 * time.Second
	defaultIdleTimeout    = 30 * time.Second
)

func providerNames() []string {
	names := []string{providerAuto}
	for _, p := range provider.All {
		names = append(names, p.Name)
	}
	return names
}

// Fields returns the fields that every component has for reaching its broker.
func Fields() []*service.ConfigField {
	return fields.ScrubbingNumbers(slices.Concat([]*service.ConfigField{
		// This is not a URL field, because the echo command would show a secret that stands outside a URL's password, and
		// quote a malformed one in its error.
		service.NewStringListField(fieldURLs).Secret().
			Description("The broker to connect to: `amqp://`, `openwire://`, `core://` or `stomp://`, or with TLS `amqps://`, " +
				"`openwire+ssl://`, `core+ssl://` or `stomp+ssl://`. " +
				"A Java client's URL works too, with its options, and so does one that a cloud console shows. " +
				"`tcp://` and `ssl://` are AMQP where the port speaks it, and otherwise OpenWire or Core. " +
				"Several are tried in turn, starting from the one that worked last.").
			Example([]string{"amqp://localhost:5672"}).
			Example([]string{"openwire+ssl://primary:61617", "openwire+ssl://backup:61617"}).
			Example([]string{"failover:(amqp+ssl://a.example.com:5671,amqp+ssl://b.example.com:5671)"}).
			Optional(),
		jndiField(),
		javaField(),
	}, loginFields(), []*service.ConfigField{
		tlsField(),
		service.NewStringField(fieldClientID).
			Description("The JMS client id. A broker lets only one connection use it at a time.").
			Example("billing-1").Optional().Advanced(),
		service.NewStringField(fieldVirtualHost).
			Description("The virtual host to open, on a broker that has them.").
			Example("production").Optional().Advanced(),
		service.NewStringMapField(fieldConnectionProperties).
			Description("Extra properties of the AMQP open frame, or headers of the STOMP CONNECT frame. Core makes them its session's metadata, and OpenWire refuses them.").
			Example(map[string]any{"team": "billing"}).Secret().Optional().Advanced(),
		service.NewDurationField(fieldConnectTimeout).
			Description("How long each URL gets to connect and log in. The default is 10s, or 1m with `java`, whose JVM must start too.").
			Example("3s").Optional().Advanced(),
		service.NewDurationField(fieldIdleTimeout).
			Description("How long the broker may stay silent, or leave a commit unanswered, before the connection counts as dead. " +
				"Heart-beats keep an idle connection open. The default is 30s.").
			Example("10s").Optional().Advanced(),
		service.NewStringEnumField(fieldProvider, providerNames()...).
			Description("The kind of broker. `auto` takes it from the broker's handshake, and treats an unknown one as `generic`, " +
				"which uses no transactions.").
			Default(providerAuto).Advanced(),
	}))
}
