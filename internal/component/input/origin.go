package input

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Sinks store ids that are made from what this file gives, so that must never change.

// origin names what the input reads.
func (s settings) origin() sink.Origin {
	r, origin := s.request, sink.Origin{Name: s.request.Origin()}
	if s.mode == modeBrowse || r.Destination.Kind == message.Topic && !r.Durable && !r.Shared {
		return origin
	}
	var broker []string
	for _, endpoint := range s.conn.Endpoints {
		broker = append(broker, endpoint.Address)
	}
	if java := s.conn.Options.Java; java != nil {
		broker = append(broker, javaBroker(java)...)
	}
	slices.Sort(broker)
	selector, subscription := "", ""
	if r.Selector != nil {
		selector = r.Selector.String()
	}
	if r.Destination.Kind == message.Topic {
		subscription = fmt.Sprintf("%t %t %s", r.Durable, r.Shared, r.ClientID)
	}
	origin.Reader = fmt.Sprintf("%q %q %q %q", slices.Compact(broker), s.conn.Options.VirtualHost, selector, subscription)
	return origin
}

var secretSetting = regexp.MustCompile(`(?i)password|credential|secret|token`)

// javaBroker gives all the settings but the secret ones, since only the vendor's client knows which of them name the broker.
func javaBroker(java *transport.Java) (settings []string) {
	all := map[string]string{}
	if java.JNDI != nil {
		maps.Copy(all, java.JNDI.Environment)
	}
	for _, setting := range slices.Concat(java.Setters, java.Keyed) {
		all[setting.Key] = setting.Value
	}
	for key, value := range all {
		if !secretSetting.MatchString(key) {
			settings = append(settings, key+"="+value)
		}
	}
	return settings
}
