package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// WildFly is an application server with Artemis inside. Its user is tester, with the password tester-1.
type WildFly struct{ *Server }

// NewWildFly starts one for this test alone, since its queues are fixed: orders, shipped and DLQ.
func NewWildFly(t testing.TB) WildFly {
	t.Helper()
	return WildFly{PrivateServer(t, "wildfly")}
}

// ClientJar gives the path of the client that comes with the server.
func (w WildFly) ClientJar() string { return filepath.Join(w.dir, "data", "jboss-client.jar") }

// Count has the server's own management count the messages of a queue that match a filter, up to 200.
func (w WildFly) Count(t testing.TB, queue, filter string) int {
	t.Helper()
	operation := fmt.Sprintf(`{"operation": "count-messages", "filter": %q,
		"address": ["subsystem", "messaging-activemq", "server", "default", "jms-queue", %q]}`, filter, queue)
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Post("http://"+address(w.port+2)+"/management", "application/json", strings.NewReader(operation))
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	var answer struct{ Result int }
	require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
	return answer.Result
}
