// Command dashboard checks a Grafana dashboard against the schema in Grafana's Foundation SDK. It is a
// module of its own, so that benthos-jms does not depend on the SDK.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/cog/plugins"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

func main() {
	plugins.RegisterDefaultPlugins()
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	var d dashboard.Dashboard
	if err := json.Unmarshal(text, &d); err != nil {
		log.Fatal(err)
	}
	if err := d.Validate(); err != nil {
		log.Fatal(err)
	}

	// The SDK's strict reader misses unknown fields inside a panel. Such a field does not survive a round trip.
	again, err := json.Marshal(d)
	var written, kept any
	if err := errors.Join(err, json.Unmarshal(text, &written), json.Unmarshal(again, &kept)); err != nil {
		log.Fatal(err)
	}
	requireKept("dashboard", written, kept)
}

func requireKept(path string, written, kept any) {
	switch written := written.(type) {
	case map[string]any:
		fields, _ := kept.(map[string]any)
		for key, value := range written {
			requireKept(path+"."+key, value, fields[key])
		}
	case []any:
		items, _ := kept.([]any)
		items = append(items, make([]any, len(written))...)
		for i, value := range written {
			requireKept(fmt.Sprintf("%s[%d]", path, i), value, items[i])
		}
	default:
		if written != kept {
			log.Fatalf("Grafana's schema has no %s", path)
		}
	}
}
