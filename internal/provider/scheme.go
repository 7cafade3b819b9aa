package provider

// Scheme is what the scheme of a broker's URL implies.
type Scheme struct {
	Port       int // The URL may leave this port out.
	STOMP, TLS bool
	// Native marks a URL meant for the broker's own protocol, whose port may serve AMQP too.
	Native bool
}

// Schemes holds every scheme that can be dialled, by its name in lower case.
var Schemes = map[string]Scheme{
	"amqp":      {Port: 5672},
	"amqps":     {Port: 5671, TLS: true},
	"stomp":     {Port: 61613, STOMP: true},
	"stomp+ssl": {Port: 61614, STOMP: true, TLS: true},
	"tcp":       {Port: 61616, Native: true},
	"ssl":       {Port: 61616, Native: true, TLS: true},
}

// OfURLWithPath is the provider whose URLs give the virtual host as their path.
var OfURLWithPath = &rabbitmq
