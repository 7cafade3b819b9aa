package fields

import (
	"strconv"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const order = `{"shop":"acme","id":7,"big":12345678901234567890,"price":1.50,"paid":true,"word":"null","blank":"","none":null,` +
	`"lines":[1,null],"value":"own","card":"4111 1111"}`

func orderMessage() *service.Message {
	msg := service.NewMessage([]byte(order))
	msg.MetaSetMut("region", "eu")
	msg.MetaSetMut("word", "null")
	msg.MetaSetMut("raw", []byte{0, 255})
	return msg
}

func readerOf(t testing.TB, text string, env *service.Environment) *Reader {
	conf, err := service.NewConfigSpec().Field(service.NewInterpolatedStringField("key")).ParseYAML("key: "+strconv.Quote(text), env)
	require.NoError(t, err)
	return &Reader{Conf: conf}
}

// Identities are stored, so the text must stay what Benthos itself makes of the field.
func TestValuesThatArePresentGiveBenthossOwnText(t *testing.T) {
	for _, text := range []string{
		"", "null", "a$b}${", "${!this.id}", "${! this.shop }-${! this.id }/é", "${! this.big } ${! this.price } ${! this.paid } ${! 0.1 + 0.2 } ${! -1 }",
		"${! this.word }", "${! this.shop }-${! @word }", "${! this.blank }", "${! this.lines }", "${! this }", "${! content() }", "${! @raw }",
		"${! value }", "${! this.value }", "${! this.id + 1 }", `${! this.gone | @region }`, `${! this.gone.or("null") }`, "${! this.gone == null }",
		"${{! this.gone }}-${! this.id }", `${! if this.paid { "}" } else { "{" } }.`, `${! match this.id { 7 => "a\"}", _ => "b" } }`,
		`${! """x"}.string()""" }`, `${! {"a": [this.id, 2]}.a.index(0) }`, "${! this.id + # a comment }\n 1 }",
		`${! this.id.string() + this.word.string() }`, `${! this.string().hash("sha256").encode("hex") }`, `${! 7.string() }`, `${! this.id.bytes() }`,
		"${! this.id.\n string() }", `${! "%v-%v".format(this.shop, [1, 2].index(0) + this.id) }`, `${! "%v".format( this.word, ) }`,
		`${! "x".format() }`, `${! this.lines.filter(value -> value != null).map_each(value -> value.string()).join(",") }`,
		`${! [this.shop, this.id, this.lines] }`, `${! {"b": this.id, "a": this.price}.format_json(no_indent: true) }`, `${! [this.big].string() }`,
		`${! [this.gone, this.id].filter(v -> v != null).length() }`, `${! if this.paid { [1] } else { {"a": 1} } }`,
		`${! 0.ts_format("2006", "UTC") }`, `${! batch_index() }/${! batch_size() }`,
	} {
		plain, err := service.NewInterpolatedString(text)
		require.NoError(t, err, text)
		want, err := plain.TryString(orderMessage())
		require.NoError(t, err, text)

		r := readerOf(t, text, nil)
		field := r.Interpolated("key")
		require.NoError(t, r.Err, text)
		got, err := field.In(service.MessageBatch{orderMessage()}).TryString(0)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
		_, wasStatic := plain.Static()
		_, static := field.Static()
		assert.Equal(t, wasStatic, static, text)
	}
}

func TestAMissingValueIsNeverText(t *testing.T) {
	const missing = `a value in key is missing or null: give it a default with .or("none")`
	for text, whole := range map[string]bool{
		"${! this.gone }": true, "${! this.none }": true, "${! this.gone.deeper }": true, "${! @gone }": true, `${! meta("gone") }`: true,
		`${! json("gone") }`: true, "${! if !this.paid { 1 } }": true, "${! deleted() }": true, "${! this.gone.string() }": true,
		`${! this.gone.bytes().hash("md5") }`: true, `${! "%v-%v".format(this.gone, this.id) }`: true, `${! "%v-%v".format(this.id, @gone) }`: true,
		"${! [this.id, this.gone] }": true, `${! {"a": @gone} }`: true, `${! [this.gone].string().hash("md5") }`: true,
		"${! this.gone.format_json() }": true, "${! this.gone.\n string() }": true,
		"${! this.shop }-${! this.gone }": false, "${! @gone }${! this.id }": false, "orders.${! @gone }": false, "${! @gone }/": false,
	} {
		r := readerOf(t, text, nil)
		_, err := r.Interpolated("key").TryString(orderMessage())
		require.EqualError(t, err, missing, text)

		got, err := r.OptionalInterpolated("key").In(service.MessageBatch{orderMessage()}).TryBytes(0)
		assert.Empty(t, got, text)
		if whole {
			assert.NoError(t, err, text)
		} else {
			assert.EqualError(t, err, missing, text)
		}
	}
}

func TestAFailedInterpolationQuotesNothingAndIsNotTakenForUnset(t *testing.T) {
	for _, text := range []string{"${! this.card.number() }", "${! this.gone.not_null() }"} {
		_, err := readerOf(t, text, nil).OptionalInterpolated("key").TryString(orderMessage())
		assert.EqualError(t, err, `the interpolation of key failed: give it a fallback with .catch("none")`, text)
	}
}

func TestAnInterpolationHasTheProgramsOwnFunctions(t *testing.T) {
	functions, env := bloblang.NewEnvironment(), service.NewEnvironment()
	require.NoError(t, functions.RegisterFunctionV2("tenant", bloblang.NewPluginSpec(), func(*bloblang.ParsedParams) (bloblang.Function, error) {
		return func() (any, error) { return "blue", nil }, nil
	}))
	env.UseBloblangEnvironment(functions)
	r := readerOf(t, "${! tenant() }", env)
	field := r.Interpolated("key")
	require.NoError(t, r.Err)
	text, err := field.TryString(orderMessage())
	require.NoError(t, err)
	assert.Equal(t, "blue", text)
}

func BenchmarkInterpolation(b *testing.B) {
	for name, text := range map[string]string{"metadata": "${! @region }", "fields": "${! this.shop }-${! this.id }", "missing": "${! @gone }"} {
		plain, err := service.NewInterpolatedString(text)
		require.NoError(b, err)
		for kind, interpolate := range map[string]func(*service.Message) (string, error){
			"plain": plain.TryString, "guarded": readerOf(b, text, nil).OptionalInterpolated("key").TryString,
		} {
			b.Run(name+"/"+kind, func(b *testing.B) {
				b.ReportAllocs()
				for msg := orderMessage(); b.Loop(); {
					_, _ = interpolate(msg)
				}
			})
		}
	}
}

func TestAnInputsFieldReadsJSONAsAProcessorWould(t *testing.T) {
	field := func(text, payload string) (string, error) {
		return readerOf(t, text, nil).Interpolated("key").TryString(service.NewMessage([]byte(payload)))
	}
	key, err := field("${! this.id }", "\ufeff"+order)
	require.NoError(t, err)
	assert.Equal(t, "7", key)
	// Müller and Möller would be one key.
	_, err = field("${! this.name }", "{\"name\":\"M\xfcller\"}")
	assert.ErrorContains(t, err, "decode_charset")
	key, err = field("${! content() }", "\ufeff\"\xfc\"")
	require.NoError(t, err)
	assert.Equal(t, "\ufeff\"\xfc\"", key)
}
