package schemas

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

const timeout, maxAge = 5 * time.Second, 10 * time.Minute

// fake is a registry behind pipes, so that a test's clock can be a fake too.
type fake struct {
	*Registry
	latest, requests, warnings atomic.Int32
	hangs                      atomic.Bool
	// references has those of each path.
	references map[string][]sr.SchemaReference
	conns      chan net.Conn
}

// source is a codec that only shows what it was compiled from.
type source struct {
	schema.Codec
	schema.Source
}

func newFake(t *testing.T) *fake {
	f := &fake{conns: make(chan net.Conn)}
	f.latest.Store(1)
	f.Registry = New(Config{
		URL: &url.URL{Scheme: "http", Host: "127.0.0.1"}, Timeout: timeout, MaxAge: maxAge, Warnf: func(string, ...any) { f.warnings.Add(1) },
		Formats: map[sr.SchemaType]schema.Compile{
			sr.TypeAvro: func(s schema.Source, _ schema.Options) (schema.Codec, error) { return source{Source: s}, nil },
		},
	})
	f.client.transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		f.conns <- theirs
		return ours, nil
	}
	server := &http.Server{Handler: f}
	go func() { _ = server.Serve(listener{f.conns}) }()
	t.Cleanup(func() { _ = server.Close() })
	return f
}

type listener struct{ conns chan net.Conn }

func (l listener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, errors.New("closed")
}

func (l listener) Close() error { close(l.conns); return nil }
func (listener) Addr() net.Addr { return &net.TCPAddr{} }

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if f.requests.Add(1); f.hangs.Load() {
		<-r.Context().Done()
		return
	}
	time.Sleep(time.Millisecond)
	if f.latest.Load() == 0 {
		http.Error(w, `{"error_code":40401}`, http.StatusNotFound)
		return
	}
	_ = json.NewEncoder(w).Encode(sr.SubjectSchema{ID: int(f.latest.Load()), Schema: sr.Schema{Schema: r.URL.Path, References: f.references[r.URL.Path]}})
}

var orders = Key{Subject: "orders"}

func (f *fake) expect(t *testing.T, id, requests int, why string) *Schema {
	t.Helper()
	s, err := f.Get(t.Context(), orders)
	if assert.NoError(t, err, why) {
		assert.Equal(t, []int{id, requests}, []int{s.ID, int(f.requests.Load())}, why)
	}
	return s
}

func TestASubjectsLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() { f.expect(t, 1, 1, "callers share one request") })
		}
		callers.Wait()
		f.latest.Store(2)
		time.Sleep(maxAge - time.Second)
		f.expect(t, 1, 1, "it is kept")
		time.Sleep(time.Second)
		second := f.expect(t, 2, 2, "it is refreshed")
		time.Sleep(maxAge)
		assert.Same(t, second, f.expect(t, 2, 3, "it is not compiled again"))

		f.hangs.Store(true)
		time.Sleep(maxAge)
		callers.Go(func() { f.expect(t, 2, 4, "it outlasts an outage") })
		synctest.Wait()
		start := time.Now()
		f.expect(t, 2, 4, "others go on during a refresh")
		assert.Zero(t, time.Since(start))
		callers.Wait()
		f.expect(t, 2, 4, "a refresh that failed is not repeated at once")
		time.Sleep(afterFailedRefresh)
		f.expect(t, 2, 5, "it is repeated later")
		assert.EqualValues(t, 1, f.warnings.Load())

		f.hangs.Store(false)
		f.latest.Store(3)
		time.Sleep(afterFailedRefresh)
		f.expect(t, 3, 6, "the outage ends")
	})
}

func TestAMessageThatDoesNotFitCausesALook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		first := f.expect(t, 1, 1, "")
		time.Sleep(pause)
		for range 10 {
			newer, err := f.Newer(t.Context(), orders, first)
			assert.NoError(t, err)
			assert.Nil(t, newer)
		}
		f.expect(t, 1, 2, "bad messages cause no flood")

		f.hangs.Store(true)
		time.Sleep(pause)
		_, err := f.Newer(t.Context(), orders, first)
		assert.True(t, IsOutage(err))

		f.hangs.Store(false)
		f.latest.Store(2)
		time.Sleep(pause)
		newer, err := f.Newer(t.Context(), orders, first)
		require.NoError(t, err)
		assert.Same(t, newer, f.expect(t, 2, 4, "the newer one is kept"))
	})
}

func TestAFailureStandsOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		f.hangs.Store(true)
		start := time.Now()
		for id := range 10 {
			_, err := f.Get(t.Context(), Key{ID: 1 + id})
			assert.True(t, IsOutage(err))
		}
		assert.Equal(t, timeout, time.Since(start), "a batch waits for one timeout, whatever its schemas")

		f.hangs.Store(false)
		f.latest.Store(0)
		time.Sleep(pause)
		for range 10 {
			_, err := f.Get(t.Context(), orders)
			assert.ErrorContains(t, err, `has no subject "orders"`)
		}
		f.latest.Store(1)
		time.Sleep(pause)
		f.expect(t, 1, 3, "a subject is found once it is registered")
	})
}

func TestACallerThatGivesUpFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		f.hangs.Store(true)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := f.Get(ctx, orders)
		assert.True(t, IsOutage(err))
		f.hangs.Store(false)
		f.expect(t, 1, 2, "")
	})
}

func TestTheCacheIsBoundedAndKeepsWhatIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		for id := range mostKept + 10 {
			f.expect(t, 1, 1+id, "")
			_, _ = f.Get(t.Context(), Key{ID: 1 + id})
		}
		assert.Equal(t, mostKept, f.entries.Len())
	})
}

func TestEachReferenceComesOnceAfterItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		to := func(subjects ...string) (references []sr.SchemaReference) {
			for _, subject := range subjects {
				references = append(references, sr.SchemaReference{Name: subject, Subject: subject, Version: 2})
			}
			return references
		}
		path := func(subject string) string { return "/subjects/" + subject + "/versions/2" }
		f := newFake(t)
		f.references = map[string][]sr.SchemaReference{"/subjects/orders/versions/latest": to("a", "b"), path("a"): to("c"), path("b"): to("c", "b")}
		assert.Equal(t, []schema.Reference{{Name: "c", Text: path("c")}, {Name: "a", Text: path("a")}, {Name: "b", Text: path("b")}},
			f.expect(t, 1, 4, "").Codec.(source).References)

		f.references["/schemas/ids/5"] = to("0")
		for i := range mostReferences {
			f.references[path(fmt.Sprint(i))] = to(fmt.Sprint(i + 1))
		}
		_, err := f.Get(t.Context(), Key{ID: 5})
		assert.ErrorContains(t, err, "cannot follow the references of schema 5: there are more than 1000")
	})
}

func TestReferencesAreFollowedAsJavaDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		f.references = map[string][]sr.SchemaReference{
			"/subjects/:.eu:orders/versions/latest": {{Name: "a", Subject: "a", Version: 1}, {Name: "b", Subject: ":.us:b", Version: 1}},
			"/subjects/:.us:b/versions/1":           {{Name: "a", Subject: "a", Version: 2}, {Name: "c", Subject: "c", Version: 1}},
		}
		s, err := f.Get(t.Context(), Key{Subject: ":.eu:orders"})
		require.NoError(t, err)
		assert.Equal(t, []schema.Reference{
			{Name: "a", Text: "/subjects/:.eu:a/versions/1"}, {Name: "c", Text: "/subjects/:.us:c/versions/1"}, {Name: "b", Text: "/subjects/:.us:b/versions/1"},
		}, s.Codec.(source).References)
	})
}

// Its id may be gone too, or belong to another schema by now, so that nobody could read what was written with it.
func TestASubjectThatIsDeletedGoesOutOfUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFake(t)
		f.expect(t, 1, 1, "")
		_, _ = f.Get(t.Context(), Key{ID: 1})
		f.latest.Store(0)
		time.Sleep(maxAge)
		_, err := f.Get(t.Context(), orders)
		assert.ErrorContains(t, err, `has no subject "orders"`)
		_, err = f.Get(t.Context(), Key{ID: 1})
		assert.NoError(t, err, "what was written can still be read")
	})
}
