package provider

// Scheme is what the scheme of a broker's URL implies.
type Scheme struct {
	Protocol Protocol
	Port     int // The URL may leave this port out.
	TLS      bool
}

// Schemes holds every scheme that can be dialled, by its name in lower case.
var Schemes = map[string]Scheme{
	"amqp":         {Protocol: AMQP, Port: 5672},
	"amqps":        {Protocol: AMQP, Port: 5671, TLS: true},
	"stomp":        {Protocol: STOMP, Port: 61613},
	"stomp+ssl":    {Protocol: STOMP, Port: 61614, TLS: true},
	"openwire":     {Protocol: OpenWire, Port: 61616},
	"openwire+ssl": {Protocol: OpenWire, Port: 61617, TLS: true},
	"core":         {Protocol: Core, Port: 61616},
	"core+ssl":     {Protocol: Core, Port: 61616, TLS: true},
	"tcp":          {Protocol: Native, Port: 61616},
	"ssl":          {Protocol: Native, Port: 61616, TLS: true},
}

// OfURLWithPath is the provider whose URLs give the virtual host as their path.
var OfURLWithPath = &rabbitmq
