package provider

import "iter"

// When a client dies, a broker counts a delivery against all that it had prefetched. With a stock prefetch of a
// thousand or more, a few crashes of a slow pipeline use up the deliveries of messages that it has never seen. A message
// is safe if the pipeline gets through the whole prefetch in fewer lives than the broker allows deliveries.
const (
	prefetchMessages = 32
	// prefetchBytes is for a client that counts bytes. It holds about as many of the smallest messages.
	prefetchBytes = 16 << 10
)

// JavaPrefetch is a property of a connection factory that we lower, unless the user has chosen a value.
type JavaPrefetch struct {
	// Key is named as for java.connection_factory_properties, or if Keyed is set, as for java.keyed_properties.
	Key   string
	Keyed bool
	// Stock is the value on a factory where nobody has set it, or empty if it has none then. Any other value is
	// somebody's choice, such as that of the administrator who bound the factory in JNDI.
	Stock string
	Value int
}

// prefetchPolicy is for Classic's client and Qpid JMS. It leaves a plain topic alone, whose messages never come again.
func prefetchPolicy(durableStock string) []JavaPrefetch {
	return []JavaPrefetch{
		{Key: "prefetchPolicy.queuePrefetch", Stock: "1000", Value: prefetchMessages},
		{Key: "prefetchPolicy.durableTopicPrefetch", Stock: durableStock, Value: prefetchMessages},
	}
}

// JavaPrefetches gives the Prefetch of every client, each with the start of the name of its factory's class. They are
// set before the client connects, and so before DetectJava can tell which it is.
func JavaPrefetches() iter.Seq2[string, JavaPrefetch] {
	return func(yield func(string, JavaPrefetch) bool) {
		for _, p := range javaClients {
			for _, prefetch := range p.Java.Prefetch {
				if !yield(p.Java.Packages[0], prefetch) {
					return
				}
			}
		}
	}
}
