package s3

import (
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure" // It has the methods for times.
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

func pathOf(t *testing.T, template string, payload any) (string, error) {
	t.Helper()
	r := &fields.Reader{Conf: parse(t, nowhere+", path: '"+template+"'")}
	parts := readPath(r)
	require.NoError(t, r.Err)
	objects, err := divide(parts, batchOf(payload))
	if err != nil {
		return "", err
	}
	return objects[0].directory + objects[0].name, nil
}

// DuckDB and Spark read each of these directories as its value. TestDuckDBAndSparkReadBackEachValue runs them.
func TestAPartitionIsSpelledAsItsReadersExpect(t *testing.T) {
	for value, want := range map[any]string{
		"eu-west_1.a":                "eu-west_1.a",
		"APAC/Japan":                 "APAC%2FJapan",
		"../..":                      "..%2F..",
		"..":                         "..",
		"a=b%41":                     "a%3Db%2541",
		" a+b ":                      " a+b ",
		`"'\?#*[]{}:^`:               "%22%27%5C%3F%23%2A%5B%5D%7B}%3A%5E",
		"\x00\n\x7f":                 "%00%0A%7F",
		"é日本😀\u0085":                 "é日本😀\u0085",
		"null":                       "%6Eull",
		"NULL":                       "%4EULL",
		"__HIVE_DEFAULT_PARTITION__": "%5F_HIVE_DEFAULT_PARTITION__",
		"a._COPYING_":                "a%2E_COPYING_",
		int64(-7):                    "-7",
		nil:                          "__HIVE_DEFAULT_PARTITION__",
	} {
		got, err := pathOf(t, "orders/region=${! this.region }/", map[string]any{"region": value})
		require.NoError(t, err, value)
		assert.Equal(t, "orders/region="+want+"/", got)
	}
}

func TestOnlyTheValueOfAPartitionIsEscaped(t *testing.T) {
	for template, want := range map[string]string{
		`a=${! this.none }/b=${! this.v }/c=%2F/x`:               "a=__HIVE_DEFAULT_PARTITION__/b=x%2Fy/c=%2F/x",
		`a=${! this.v }:${! 1 }/`:                                "a=x%2Fy%3A1/",
		`${! "a" }=${! this.v }/`:                                "a=x%2Fy/",
		`a=${! this.none.or("n/a") }/`:                           "a=n%2Fa/",
		`a=${! this.v.replace_all("/", "%") + "}" }/`:            "a=x%25y}/",
		`a=${! this.t.ts_format("15:04") }/`:                     "a=03%3A04/",
		`a=1/${! this.v }/`:                                      "a=1/x/y/",
		`d/a=${! this.v }`:                                       "d/a=x/y",
		`${{! a/b }}/a=${! this.v }/`:                            "${! a/b }/a=x%2Fy/",
		`${! this.t.ts_format("2006/01/02") }/`:                  "2026/01/02/",
		`${! this.t.ts_format("year=2006/month=01") }/`:          "year=2026/month=01/",
		`${! this.t.ts_format("2006/") }a=${! this.v }/`:         "2026/a=x%2Fy/",
		`day=${! this.t.ts_format("2006/01/02", "UTC") }/`:       "day=2026/01/02/",
		`year=${! this.t.ts_strftime(format: "%Y/month=%m") }/`:  "year=2026/month=01/",
		`a=${! this.v + "/" + "z" }/`:                            "a=x%2Fy%2Fz/",
		`a=${! "%v/%v".format(this.v, 2) }/`:                     "a=x%2Fy%2F2/",
		`a=${! [ "1", "b=2" ].join("/") }/`:                      "a=1%2Fb%3D2/",
		`a=${! this.v.trim_prefix("a=") + "z" }/`:                "a=x%2Fyz/",
		`${! "d/" + this.v }/`:                                   "d/x/y/",
		`d/${! "id=" + "1" }.jsonl`:                              "d/id=1.jsonl",
		`a=${! this.v + this.t.ts_format("06", "Asia/Tokyo") }/`: "a=x%2Fy26/",
	} {
		got, err := pathOf(t, template, `{"v":"x/y","t":"2026-01-02T03:04:05Z"}`)
		require.NoError(t, err, template)
		assert.Equal(t, want, got, template)
	}
}

func TestAPartitionThatCannotBeEscapedIsRefused(t *testing.T) {
	for _, template := range []string{
		`${! "region=" + this.region }/`, `${! this.k + "=" + this.v }/x`, `${! "a=%v/b=%v/".format(1, 2) }`, `a=${! this.a + "/b=" + this.b }/`,
	} {
		r := &fields.Reader{Conf: parse(t, nowhere+", path: '"+template+"'")}
		readPath(r)
		assert.ErrorContains(t, r.Err, "as in region=${! this.region }/", template)
	}
}

func TestAValueThatAPathCannotHoldIsPoison(t *testing.T) {
	for _, tc := range []struct{ template, value, want string }{
		{"a=${! this.v }/", "", "Spark cannot read"},
		{"a=${! this.v }/", "private\xe9", "not UTF-8"},
		{"a=${! this.v }/", "private\uFFFF", "control character"},
		{"a=${! this.v }/", "private" + strings.Repeat("/", 400), "longer than"},
		{"a=${! this.v.number() }/", "private", "interpolation of path failed"},
		{"a=${! this.v }-${! this.none }/", "private", "missing or null"},
		{"${! this.none }/", "private", "missing or null"},
		{"a=${! this.none }", "private", "missing or null"},
	} {
		_, err := pathOf(t, tc.template, map[string]any{"v": tc.value})
		requireKind(t, failure.Invalid, err)
		assert.ErrorContains(t, err, tc.want, tc.template)
		assert.NotContains(t, err.Error(), "private")
	}
	got, err := pathOf(t, "a=${! this.v.not_empty().catch(null) }/", `{"v":""}`)
	require.NoError(t, err, "the advice for an empty value")
	assert.Equal(t, "a=__HIVE_DEFAULT_PARTITION__/", got)
}
