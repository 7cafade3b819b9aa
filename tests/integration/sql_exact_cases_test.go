package integration

// exactCase is one value on its way into a column and out again. Each field but the value is either one text for every
// database, or one each for PostgreSQL, MariaDB and SQLite with bars between. A fourth is for MySQL, if that differs.
type exactCase struct {
	// column is a type, or a dash to leave the case out. It may have an equals sign and an expression behind it.
	column string
	// value is JSON for the body, or else Bloblang.
	value string
	// stored is what the database's own client shows, with bytes in hex, or else inexact.
	stored string
	// read is the JSON that sql_input gives, and is not checked if it is empty.
	read string
}

// inexact stands for a message that fails, with a reason that names the column.
const inexact = "(refused)"

const (
	moneyType   = "decimal(12,2)"
	doubleType  = "float8|double|real"
	singleType  = "real|float|-"
	bytesType   = "bytea|blob|blob"
	wallType    = "timestamp|datetime(6)|datetime"
	instantType = "timestamptz|timestamp(6) NULL|-"
	secondsType = "timestamp(0)|datetime|-"
	jsonType    = "jsonb|json|json"

	inexactButInSQLite = inexact + "|" + inexact + "|"
	parsedTime         = `.ts_parse("2006-01-02T15:04:05Z07:00")`
)

var exactCases = []exactCase{
	// Integers.
	{"bigint", `1e3`, "1000", "1000"},
	{"bigint", `1.0`, "1", "1"},
	{"bigint", `1200E-2`, "12", ""},
	{"bigint", `-0`, "0", "0"},
	{"bigint", `-0.0`, "0", ""},
	{"bigint", `9007199254740993`, "9007199254740993", "9007199254740993"},
	{"bigint", `9.007199254740993e15`, "9007199254740993", ""},
	{"bigint", `-9223372036854775808`, "-9223372036854775808", "-9223372036854775808"},
	{"bigint", `9223372036854775809`, inexact, ""},
	{"bigint", `1E+400`, inexact, ""},
	{"bigint", `1e-999999999`, inexact, ""},
	{"bigint", `1.5`, inexactButInSQLite + "1.5", ""},
	{"bigint", `" 1.5"`, inexactButInSQLite + "1.5", ""},
	{"bigint", `"+007"`, "7", ""},
	{"bigint", `"42".bytes()`, "42", "42"},
	{"bigint", `(2000000.0)`, "2000000", ""},
	{"bigint", `19.99 * 100`, "1999", ""},
	{"bigint", `true`, "1", ""},
	{"bigint", `null`, "NULL", "null"},
	{"numeric(20)|bigint unsigned|text", `18446744073709551615`, "18446744073709551615", `18446744073709551615|18446744073709551615|"18446744073709551615"`},
	{"numeric(20)|bigint unsigned|text", `"18446744073709551615".uint64()`, "18446744073709551615", ""},
	{"-|year|-", `24`, inexact, ""},
	{"-|bit(8)|-", `"5"`, "05", ""},

	// Decimals.
	{moneyType, `2.50`, "2.50|2.50|2.5", "2.50|2.50|2.5"},
	{moneyType, `2.5000`, "2.50|2.50|2.5", ""},
	{moneyType, `1999e-2`, "19.99", "19.99"},
	{moneyType, `1.005`, inexactButInSQLite + "1.005", ""},
	{moneyType, `"1.005"`, inexactButInSQLite + "1.005", ""},
	{moneyType, `-9999999999.99`, "-9999999999.99", ""},
	{moneyType, `1.5e-2`, inexactButInSQLite + "0.015", ""},
	{moneyType, `1e-30`, inexactButInSQLite + "1.0e-30", ""},
	{moneyType, `10000000000`, inexactButInSQLite + "10000000000", ""},
	{moneyType, `0.1 + 0.2`, "0.30|0.30|0.3", "0.30|0.30|0.3"},
	{moneyType, `100.10 - 100`, "0.10|0.10|0.1", ""},
	{moneyType, `2.5 * 1.19`, inexactButInSQLite + "-", ""},
	{"decimal(40,12)", `12345678901234567890.123456789012`, "12345678901234567890.123456789012|12345678901234567890.123456789012|" + inexact, "12345678901234567890.123456789012"},
	{"decimal(40,30)|decimal(40,30)|-", `(0.1)`, "0.100000000000000000000000000000", ""},
	{"numeric|-|-", `1.10E-20`, "0.0000000000000000000110", "0.0000000000000000000110"},
	{"numeric(3,-2)|-|-", `150`, inexact, ""},
	{"money|-|-", `1.005`, inexact, ""},
	{"cents|-|-", `1.005`, inexact, ""},
	{"-|decimal(6,2) zerofill|-", `0.5`, "0000.50", "0.50"},

	// Floats.
	{doubleType, `0.1`, "0.1", "0.1"},
	{doubleType, `0.10000000000000001`, "0.1", ""},
	{doubleType, `0.30000000000000004`, "0.30000000000000004|0.30000000000000004|0.3", "0.30000000000000004"},
	{doubleType, `9007199254740993`, inexact, ""},
	{doubleType, `1E+400`, inexact, ""},
	{doubleType, `1e-400`, inexact, ""},
	{doubleType, `"NaN".number()`, "NaN|" + inexact + "|" + inexact, `"NaN"`},
	{singleType, `0.1`, "0.1", "0.1"},
	{singleType, `1234567`, "1.234567e+06|1234570|-", "1.234567e+06"},
	{singleType, `1234567.89`, inexact, ""},
	{singleType, `1 / 3`, "0.33333334|0.333333|-", "0.33333334"},
	{"-|double(8,2)|-", `1.005`, inexact, ""},

	// Booleans.
	{"boolean", `true`, "t|1|1", "true|1|1"},
	{"boolean", `"false"`, "f|0|0", "false|0|0"},
	{"boolean", `1`, "t|1|1", ""},
	{"boolean", `0.5`, inexact, ""},

	// Text.
	{"text", `"it's \\x41 \"é😀\"); --"`, `it's \x41 "é😀"); --`, `"it's \\x41 \"é😀\"); --"`},
	{"text", `""`, "", `""`},
	{"text", `1.10`, "1.10", `"1.10"`},
	{"text", `true`, "true", ""},
	{"text", `"é".bytes()`, "é", `"é"`},
	{"text", `{"a":[1.10,"<"]}`, `{"a":[1.10,"<"]}`, `"{\"a\":[1.10,\"<\"]}"`},
	{"text", `"4dfc".decode("hex")`, inexact, ""},
	{"text", `"4dfc".decode("hex").string()`, inexact, ""},
	{"text", `[{"a": "4dfc".decode("hex").string()}]`, inexact, ""},
	{"text|text|-", `"a\u0000b"`, inexact + "|a\x00b|-", `"a\u0000b"`},
	{"varchar(3)", `"ééé"`, "ééé", ""},
	{"varchar(3)", `"abcd"`, inexactButInSQLite + "abcd", ""},
	{"varchar(3)", `"abc  "`, inexactButInSQLite + "abc  ", ""},
	{"char(3)|char(3)|-", `"abc  "`, "abc", ""},
	{"-|text CHARSET latin1|-", `"é"`, "é", `"é"`},
	{"-|text CHARSET latin1|-", `"😀"`, inexact, ""},
	{"-|enum('5','1')|-", `1`, "1", ""},
	{"-|enum('5','1')|-", `2`, inexact, ""},
	{"uuid|-|-", `"canary"`, inexact, ""},
	{"-|-|string", `"007"`, inexact, ""},
	{"-|-|string", `"a07"`, "a07", ""},

	// Bytes.
	{bytesType, `"005c7834ff".decode("hex")`, "005C7834FF", `"AFx4NP8="`},
	{bytesType, `"ff".decode("hex").string()`, "FF", ""},
	{bytesType, `"\\x41"`, "5C783431", ""},
	{bytesType, `"".bytes()`, "", `""`},
	{"blob|-|-", `"5c78".decode("hex")`, "5C78", ""},
	{"-|binary(4)|-", `"abc"`, inexact, ""},

	// JSON and arrays.
	{jsonType, `{"a":1.5}`, `{"a": 1.5}|{"a":1.5}|{"a":1.5}|{"a": 1.5}`, ""},
	{jsonType, `"[1]".bytes()`, "[1]", `"[1]"`},
	{jsonType, `true`, "true", ""},
	{jsonType, `7`, "7", ""},
	{jsonType, `[0.12345678901234567890123]`, "[0.12345678901234567890123]|[0.12345678901234567890123]|[0.12345678901234567890123]|" + inexact, ""},
	{jsonType, `"canary"`, inexactButInSQLite + "canary", ""},
	{"text[]|-|-", `["a,b","q\"\\",null,"NULL"]`, `{"a,b","q\"\\",NULL,"NULL"}`, ""},
	{"int[][]|-|-", `[[1,2.0],[3,4e1]]`, "{{1,2},{3,40}}", ""},
	{"numeric(4,2)[]|-|-", `[1,1.005]`, inexact, ""},

	// Dates.
	{"date", `"2026-03-05"`, "2026-03-05", `"2026-03-05"`},
	{"date", `"2026-03-05T00:00:00+01:00"`, "2026-03-05|2026-03-05|2026-03-05T00:00:00+01:00", `"2026-03-05"`},
	{"date", `"2026-03-05T00:00:00+01:00"` + parsedTime, "2026-03-05", `"2026-03-05"`},
	{"date", `"2026-03-05T10:00:00Z"` + parsedTime, inexact, ""},
	{"date", `"2026-03-05 10:00:00"`, inexactButInSQLite + "2026-03-05 10:00:00", ""},
	{"date", `"20260305"`, "2026-03-05|2026-03-05|20260305", ""},
	{"date", `"2026-02-30"`, inexactButInSQLite + "2026-02-30", `"2026-02-30"`},
	{"-|date|-", `"1980-00-00"`, "-|1980-00-00|-|" + inexact, `"1980-00-00"`},

	// Times.
	{wallType, `"2024-02-29T23:59:58.123456+02:00"` + parsedTime, "2024-02-29 21:59:58.123456", `"2024-02-29T21:59:58.123456Z"`},
	{wallType, `"2024-02-29T23:59:58.123456+02:00"`, "2024-02-29 21:59:58.123456|2024-02-29 21:59:58.123456|2024-02-29T23:59:58.123456+02:00", `"2024-02-29T21:59:58.123456Z"`},
	{wallType, `"2024-02-29 23:59:58.123456"`, "2024-02-29 23:59:58.123456", `"2024-02-29T23:59:58.123456Z"`},
	{wallType, `"2024-12-31T23:59:59.999999999Z"`, "2024-12-31 23:59:59.999999|2024-12-31 23:59:59.999999|2024-12-31T23:59:59.999999999Z", ""},
	{secondsType, `"2024-02-29 23:59:58.000+0530"`, "2024-02-29 18:29:58", ""},
	{secondsType, `"0001-01-01T00:00:00Z"` + parsedTime, "0001-01-01 00:00:00", `"0001-01-01T00:00:00Z"`},
	{secondsType, `"20240229T235958+0100"`, "2024-02-29 22:59:58", ""},
	{secondsType, `"20240229T235958"`, "2024-02-29 23:59:58", ""},
	{secondsType, `"2024/02/29 23:59:58"`, "2024-02-29 23:59:58", ""},
	{secondsType, `"2024-02-29t23:59:58z"`, "2024-02-29 23:59:58", ""},
	{secondsType, `"2024-02-29 23:59:58 UTC"`, "2024-02-29 23:59:58", ""},
	{secondsType, `"2024-02-29 23:59:58 UTC+2"`, inexact, ""},
	{secondsType, `"2024-02-29T23:59"`, "2024-02-29 23:59:00", ""},
	{secondsType, `"2024-12-31T23:59:59.2Z".ts_round("1s".parse_duration())`, "2024-12-31 23:59:59", ""},
	{secondsType, `"2024-12-31T23:59:59.7Z"`, inexact, ""},
	{secondsType, `"Thu, 05 Mar 2026 10:00:00 +0200"`, inexact, ""},
	{secondsType, `1701101120000`, inexact, ""},
	{"-|datetime|-", `"0000-00-00 00:00:00"`, "-|0000-00-00 00:00:00|-|" + inexact, `"0000-00-00 00:00:00"`},
	{instantType, `"2024-02-29T23:59:58.123456+02:00"`, "2024-02-29 21:59:58.123456+00|2024-02-29 21:59:58.123456|-", `"2024-02-29T21:59:58.123456Z"`},
	{instantType, `"Thu, 05 Mar 2026 10:00:00 +0200"`, "2026-03-05 08:00:00+00|" + inexact + "|-", ""},
	{"time(3)|time(3)|-", `"10:00:00.123"`, "10:00:00.123", `"10:00:00.123"`},
	{"time(0)|time|-", `"10:00:00.5"`, inexact, ""},
	{"time|time|-", `"10:00:00+02:00"`, inexact, ""},
	{"time|time|-", `"2026-03-05 10:00:00"`, inexact, ""},

	// Expressions. SQLite has no decimals, so its product is the float below 2.975.
	{moneyType + " = ? * 1.19", `2.50`, "2.98|2.98|2.975", ""},
	{moneyType + " = ? * 1.19", `25e-1`, "2.98|2.98|2.975", ""},
	{moneyType + " = ? * 1.19", `(2.5)`, "2.98|2.98|2.975", ""},
	{moneyType + " = ? * 1.19", `"2.50"`, "2.98|2.98|2.975", ""},
	{moneyType + " = ? * 1.19", `1e3`, "1190.00|1190.00|1190", ""},
	{"text = lower(?)", `"007"`, "007", ""},
	{moneyType + " = round(?, 2)", `1.125`, "1.13", ""},
	{"bigint = ? * 100", `2.50`, "250", ""},
	{"bigint = abs(2) * ?", `1.5`, inexact + "|3|3", ""},
	{"bigint = ? + 1", `9007199254740992`, "9007199254740993", ""},
	{"decimal(30,2) = ? + 0.01", `12345678901234567890.01`, "12345678901234567890.02|12345678901234567890.02|" + inexact, ""},
	{"boolean = ? > 10.0", `9.5`, "f|0|0", ""},
	{"boolean = ? + 0.2 = 0.3", `0.1`, "t|1|0", ""},
	{"text = substr('abc', ? + 1)|-|-", `1.5`, inexact, ""},
	{"date = CAST(? AS date)|date = CAST(? AS date)|date = date(?)", `"2026-03-05 10:00:00"`, "2026-03-05", ""},
	{"text = lower(?)", `"4dfc".decode("hex").string()`, inexact, ""},
}
