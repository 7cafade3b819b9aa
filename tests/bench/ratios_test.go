package bench

import "fmt"

// targets has the bound that each ratio should keep. Those under "floors" must stay as good as they have
// once been measured. A ratio that is not here is only for information.
var targets = map[string]target{
	"classic_vs_openwire_best":    atLeast(1.05),
	"relay_vs_core_best":          atLeast(1.2),
	"relay_vs_core_loop":          atLeast(1.5),
	"json_to_sql_vs_java_loop":    atLeast(1.2),
	"xml_to_queue_vs_java_loop":   atLeast(1),
	"mysql_upsert_vs_postgres":    atLeast(0.7),
	"avro_to_kafka_vs_camel_best": atLeast(3),
	"p99_vs_jms":                  atMost(1),

	// floors
	"relay_vs_camel_default":         atLeast(18),
	"relay_vs_camel_best":            atLeast(4.2),
	"relay_vs_jms_batch_loop":        atLeast(4.2),
	"rss_vs_camel":                   atMost(0.38),
	"private_memory_vs_camel":        atMost(0.19),
	"send_vs_plain_amqp":             atLeast(2.3),
	"send_singles_vs_plain_amqp":     atLeast(1.2),
	"cpu_vs_plain_amqp":              atMost(0.19),
	"large_peak_vs_window":           atMost(1.4),
	"kafka_vs_camel_best":            atLeast(3.3),
	"sql_vs_camel_best":              atLeast(6.6),
	"kafka_join_vs_plain":            atLeast(0.67), // on Kafka 4.4
	"sql_join_vs_plain":              atLeast(0.76),
	"token_vs_plain":                 atLeast(0.96),
	"poison_vs_clean":                atLeast(0.41),
	"jvm_vs_camel_default":           atLeast(9.9),
	"jvm_rss_vs_camel":               atMost(0.92),
	"kafka_to_queue_vs_camel_best":   atLeast(1.1),
	"kafka_to_queue_vs_camel_single": atLeast(3.4),
	"poison_vs_clean_unparsed":       atLeast(0.27),
	"jvm_vs_staged_loop":             atLeast(0.47),
	"jvm_vs_qpid_loop":               atLeast(0.29),
	"jvm_vs_openwire_loop":           atLeast(0.19),
}

type target struct {
	bound   float64
	ceiling bool
}

func atLeast(bound float64) target { return target{bound: bound} }
func atMost(bound float64) target  { return target{bound: bound, ceiling: true} }

// verdict is what the report prints after a ratio.
func (t target) verdict(ratio float64) string {
	if t == (target{}) {
		return ""
	}
	side, outcome := "least", "MISSES"
	if t.ceiling {
		side = "most"
	}
	if ratio == t.bound || ratio < t.bound == t.ceiling {
		outcome = "meets"
	}
	return fmt.Sprintf(", which %s its target of at %s %v", outcome, side, t.bound)
}
