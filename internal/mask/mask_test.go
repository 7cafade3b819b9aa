package mask

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The tests of internal/program take their errors from Benthos itself.

func TestTextMasksLoginsAndQuotedValues(t *testing.T) {
	Variable("SHOP_API_TOKEN", "t0p-Secret")
	Variable("ENCODED_PASSWORD", "aHVudGVyMjIy")
	for text, masked := range map[string]string{
		"amqp://app:pw@mq:5672":                                        "amqp://***@mq:5672",
		"https://t0ken@git/a@b":                                        "https://***@git/a@b",
		"amqp://app:p/w@#d@mq is down":                                 "amqp://***@mq is down",
		"amqp://app:1234@mq":                                           "amqp://***@mq",
		"failover:(amqp://a:5672,amqp://u:p@b)":                        "failover:(amqp://a:5672,amqp://***@b)",
		"tcp://mq:61616?user=app&password=pw&ha=1":                     "tcp://mq:61616?user=app&password=***&ha=1",
		"ssl://mq?trustStorePassword=pw;key=k":                         "ssl://mq?trustStorePassword=***;key=***",
		"SharedAccessKeyName=a;SharedAccessKey=k+/=":                   "SharedAccessKeyName=a;SharedAccessKey=***",
		"host=db password='p w' user=app":                              "host=db password=*** user=app",
		"dsn app:p@w@tcp(db:3306)/shop":                                "dsn ***@tcp(db:3306)/shop",
		"map[Authorization:Bearer a.b-c Accept:*]":                     "map[Authorization:Bearer *** Accept:*]",
		"HTTP request to 'http://h/hook/k?a=${! this.a }' failed: EOF": "HTTP request to 'http://h/***' failed: EOF",
		"sent t0p-Secret and hunter222":                                "sent *** and ***",

		"Cannot send message \"ID:1\": priority: field `this.p`: strconv.ParseInt: parsing \"high\": invalid syntax": "" +
			"Cannot send message \"ID:1\": priority: field `this.p`: strconv.ParseInt: parsing \"***\": invalid syntax",
	} {
		assert.Equal(t, masked, Text(text))
		assert.Equal(t, masked, Text(masked))
	}
}

func TestTextKeepsWhatIsNeitherSecretNorValue(t *testing.T) {
	Variable("POSTGRES_PASSWORD", "postgres")
	Variable("JMS_PASSWORD_FILE", "/run/secrets/broker")
	Variable("PWD", "/run/secrets")
	for _, text := range []string{
		`Moved message "ID:1" to dead_letter after 3 attempts`,
		"Cannot reach postgres://db:5432/shop: open /run/secrets/broker: no such file",
		"dsn: must be like postgres://user:password@host:5432/database, or user:password@tcp(host:3306)/database",
		"Listening for HTTP requests at: http://127.0.0.1:4195",
		"See https://example.com/users/ada@example.com and http://shop:8080/a@b",
		`{"site":"http://shop","mail":"ada@example.com"}`,
		"failed assignment (line 2): unable to reference message as structured (with 'this.id'): unexpected EOF",
		"failed assignment (line 1): variable 'total' undefined",
	} {
		assert.Equal(t, text, Text(text))
	}
}

func TestAConfigKeepsAllButItsSecrets(t *testing.T) {
	secret := Fields{"mq.urls": true, "mq.tls.key": true}
	scrubbed, err := secret.JSON([]byte(`{"a":{"mq":{"urls":["x"],"tls":{"key":7},"key":"id","password_file":"/p","n":12345678901234567890}},` +
		`"b":{"type":"mq","plugin":{"urls":"x"}},"template":{"db_password":1234,"token":"","headers":{"X-Id":"${! @id }","X-Key":"k"}}}`))
	require.NoError(t, err)
	const s = `"` + Scrubbed + `"`
	assert.Equal(t, `{"a":{"mq":{"key":"id","n":12345678901234567890,"password_file":"/p","tls":{"key":`+s+`},"urls":[`+s+`]}},`+
		`"b":{"plugin":{"urls":`+s+`},"type":"mq"},"template":{"db_password":`+s+`,"headers":{"X-Id":"${! @id }","X-Key":`+s+`},"token":""}}`,
		string(scrubbed))
}

func BenchmarkAFailedMapping(b *testing.B) {
	for b.Loop() {
		Text("failed assignment (line 1): field `this.card`: strconv.ParseFloat: parsing \"4929 0170 0000 0000\": invalid syntax")
	}
}
