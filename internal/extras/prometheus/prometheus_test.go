package prometheus

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExporterServesWhateverBenthosGivesIt(t *testing.T) {
	e := newExporter(nil)
	e.NewCounterCtor("sent", "label")("a").Incr(2)
	e.NewCounterCtor("sent", "label")("a").Incr(3)
	e.NewCounterCtor("sent", "label")("a").Incr(-1)
	e.NewCounterCtor("sent", "label", "stream")("a", "s").Incr(7)
	e.NewGaugeCtor("1st.depth", "the-key")("\xff").Set(4)
	e.NewTimerCtor("wait_ns", "quantile")("q").Timing(9)
	e.NewGaugeCtor("clash")().Set(1)
	e.NewCounterCtor("clash")().Incr(1)

	response := httptest.NewRecorder()
	e.HandlerFunc()(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range []string{
		`sent{label="a"} 5`,
		`sent{label="a",stream="s"} 7`,
		"_st_depth{the_key=\"\uFFFD\"} 4",
		`wait_ns{exported_quantile="q",quantile="0.99"} 9`,
		`# TYPE go_goroutines gauge`,
	} {
		assert.Contains(t, response.Body.String(), line+"\n")
	}
}
