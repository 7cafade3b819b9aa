package kerberos

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// tests/integration has the tests on a real KDC. These are of files and of faults.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func write(t *testing.T, dir, name, content string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestAKrb5ConfAsCompaniesHaveIt(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "conf.d/corp", "[libdefaults]\ndefault_realm = CORP.EXAMPLE\n[realms]\nCORP.EXAMPLE = {\n kdc = dc1.corp.example\n}\n")
	write(t, dir, "conf.d/corp.rpmsave", "[realms]\nCORP.EXAMPLE = {\n kdc = retired\n}\n")
	write(t, dir, "conf.d/domains.conf", "[domain_realm]\n.data.example = DATA.EXAMPLE\nodd.data.example = CORP.EXAMPLE\nlab.example = LAB\n")
	require.NoError(t, os.Symlink("absent", filepath.Join(dir, "conf.d/crypto-policies")))
	const text = `includedir DIR/conf.d/
includedir DIR/absent/
# kdc = commented
[logging]
    default = FILE:/var/log/krb5libs.log
[libdefaults]
    default_realm = LATER.EXAMPLE
    dns_canonicalize_hostname = fallback
    dns_lookup_kdc = off
    qualify_shortname = ""
    default_ccache_name =
    permitted_enctypes = DEFAULT -rc4
[realms]
    CORP.EXAMPLE = {
        auth_to_local = RULE:[1:$1@$0](^.{1,9}@CORP.EXAMPLE$)s/@.*//
        auth_to_local_names = {
            kdc = nested
        }
        kdc = dc2.corp.example:750 # the spare
        kdc = [::1]
    }*
    DATA.EXAMPLE =
    {
        kdc=tcp/kdc.data.example
    }
    PROXIED = {
        kdc = https://proxy.example/KdcProxy
    }
`
	clean := strings.ReplaceAll(text, "DIR", dir)
	for _, saved := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		c, err := readConf(write(t, dir, "krb5.conf", saved))
		require.NoError(t, err)
		assert.Equal(t, "CORP.EXAMPLE", c.first("libdefaults default_realm"))
		for realm, want := range map[string][]string{
			"CORP.EXAMPLE": {"dc1.corp.example:88", "dc2.corp.example:750", "[::1]:88"}, "DATA.EXAMPLE": {"kdc.data.example:88"},
		} {
			kdcs, err := c.kdcs(realm)
			assert.NoError(t, err)
			assert.Equal(t, want, kdcs)
		}
		for realm, want := range map[string]string{"PROXIED": "HTTPS proxy", "corp.example": "lists no kdc"} {
			_, err = c.kdcs(realm)
			assert.ErrorContains(t, err, want)
		}
		for host, want := range map[string]string{
			"a.b.data.example": "DATA.EXAMPLE", "odd.data.example": "CORP.EXAMPLE", "a.lab.example": "LAB", "data.example": "",
		} {
			assert.Equal(t, want, c.realmOf(host), host)
		}
	}
	for content, want := range map[string]string{
		"include krb5.conf": "include each other", "include absent": "no such file", "\xff\xfe[\x00": "not text in UTF-8",
	} {
		_, err := readConf(write(t, dir, "krb5.conf", content))
		assert.ErrorContains(t, err, want)
	}
}

func TestAKeytabGivesItsLatestKeysAndNoErrorQuotesIt(t *testing.T) {
	table, now := keytab.New(), time.Now()
	require.NoError(t, table.AddEntry("app", "R", "old", now, 1, etypeID.AES128_CTS_HMAC_SHA1_96))
	require.NoError(t, table.AddEntry("app", "R", "new", now, 2, etypeID.AES256_CTS_HMAC_SHA1_96))
	require.NoError(t, table.AddEntry("app", "R", "old", now, 1, etypeID.AES256_CTS_HMAC_SHA1_96))
	require.NoError(t, table.AddEntry("legacy", "R", "old", now, 1, etypeID.RC4_HMAC))
	content, err := table.Marshal()
	require.NoError(t, err)
	dir := t.TempDir()
	read := func(name string, content []byte) (user, error) {
		u := user{name: types.NewPrincipalName(1, name), realm: "R"}
		err := u.readKeytab(write(t, dir, "keytab", string(content)))
		return u, err
	}
	u, err := read("app", content)
	require.NoError(t, err)
	assert.Equal(t, map[int32][]byte{etypeID.AES256_CTS_HMAC_SHA1_96: table.Entries[1].Key.KeyValue}, u.keys)
	_, err = read("legacy", content)
	assert.ErrorContains(t, err, "no AES key")
	_, err = read("App", content)
	assert.ErrorContains(t, err, `no key of App@R, and only those of ["app@R" "legacy@R"]`)

	for i := range content {
		for _, damaged := range [][]byte{content[:i], append(append(content[:i:i], 0xff), content[i+1:]...)} {
			if _, err := read("app", damaged); err != nil {
				require.NotContains(t, err.Error(), string(table.Entries[0].Key.KeyValue[:4]))
			}
		}
	}
}

func serveKDC(t *testing.T, answer func(net.Conn)) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serving sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); serving.Wait() }) // This hangs if a client has left its connection open.
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			answer(conn)
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	})
	return listener.Addr().String()
}

// fakeKDC gives each request the same answer, or none if that is nil.
func fakeKDC(t *testing.T, answer []byte) (address string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	return serveKDC(t, func(conn net.Conn) {
		requests.Add(1)
		_, _ = conn.Write(answer)
	}), requests
}

func refusal(t *testing.T, code int32) []byte {
	refusal := messages.NewKRBError(types.NewPrincipalName(1, "krbtgt/R"), "R", code, "")
	encoded, err := refusal.Marshal()
	require.NoError(t, err)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(encoded))), encoded...)
}

func loginAt(t *testing.T, timeout time.Duration, kdcs ...string) *Login {
	conf := "[libdefaults]\ndns_lookup_kdc = false\n[realms]\nR = {\nkdc = " + strings.Join(kdcs, "\nkdc = ") + "\n}"
	login, err := New(Config{Principal: "app@R", Password: "p", Service: "kafka", Timeout: timeout, ConfigFile: write(t, t.TempDir(), "krb5.conf", conf)})
	require.NoError(t, err)
	return login
}

func TestASilentKDCHoldsUpNeitherTheNextNorAStop(t *testing.T) {
	silent, _ := fakeKDC(t, nil)
	busy, _ := fakeKDC(t, refusal(t, errorcode.KDC_ERR_SVC_UNAVAILABLE))
	awake, _ := fakeKDC(t, refusal(t, errorcode.KDC_ERR_CLIENT_REVOKED))
	_, _, err := loginAt(t, time.Hour, silent, busy, awake).Authenticate(t.Context(), "127.0.0.1:1")
	assert.ErrorContains(t, err, "KDC_ERR_CLIENT_REVOKED")

	_, _, err = loginAt(t, 20*time.Millisecond, silent).Authenticate(t.Context(), "127.0.0.1:1")
	assert.ErrorContains(t, err, "did not answer in time")

	silent, asked := fakeKDC(t, nil)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		defer stop()
		assert.Eventually(t, func() bool { return asked.Load() > 0 }, time.Minute, time.Millisecond)
	}()
	_, _, err = loginAt(t, time.Hour, silent).Authenticate(ctx, "127.0.0.1:1")
	assert.Error(t, err)
}

func TestWhatIsNoKDCIsNamed(t *testing.T) {
	for answer, want := range map[string]string{"HTTP/1.1 400": "does not speak Kerberos", "\x00\x00\x00\x02\x6b\x00": "is malformed"} {
		address, _ := fakeKDC(t, []byte(answer))
		_, _, err := loginAt(t, time.Hour, address).Authenticate(t.Context(), "127.0.0.1:1")
		assert.ErrorContains(t, err, want)
	}
}
