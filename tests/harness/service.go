package harness

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// HangUp is an answer that makes a [Service] close the connection instead of giving a status.
const HangUp = -1

// A Service is a web service on loopback, to which a pipeline posts numbered messages, one or more a
// call. The test decides each answer, and so makes the pipeline slow, stuck or failing. A 200 echoes
// the body, which lets a Service stand behind an http processor as well as an output.
type Service struct {
	URL string

	mu       sync.Mutex
	posts    map[int]int // by number
	accepted []int
	refusals int
}

// A Post is one call to a [Service].
type Post struct {
	Numbers []int
	Try     int    // counts the posts of the first number, from 1
	Caller  string // the URL's path, with which a test can tell its replicas apart

	ctx context.Context
}

// Has reports whether the post holds a number.
func (p Post) Has(number int) bool { return slices.Contains(p.Numbers, number) }

// Take makes the call last that long, unless its caller goes away.
func (p Post) Take(duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-p.ctx.Done():
	}
}

// HoldUntil keeps the call waiting until the condition holds, or its caller goes away.
func (p Post) HoldUntil(condition func() bool) {
	Poll(longTimeout, func() bool { return p.ctx.Err() != nil || condition() })
}

// NewService starts a service that lasts as long as the test. It calls answer, concurrently, for the
// HTTP status of each post.
func NewService(t testing.TB, answer func(Post) int) *Service {
	s := &Service{posts: map[int]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return // the caller was killed
		}
		post := Post{Numbers: numbersIn(string(body)), Caller: strings.TrimPrefix(req.URL.Path, "/"), ctx: req.Context()}
		if len(post.Numbers) == 0 {
			t.Errorf("the service was posted %q, which is not a list of numbers", body)
			return
		}
		post.Try = s.count(post)
		status := answer(post)
		s.record(post, status)
		if status == HangUp {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
		if status == http.StatusOK {
			_, _ = w.Write(body) // the caller may be gone
		}
	}))
	t.Cleanup(func() {
		server.CloseClientConnections() // which ends the calls that are held
		server.Close()
	})
	s.URL = server.URL
	return s
}

// numbersIn returns nothing unless every word of the text is a number.
func numbersIn(text string) (numbers []int) {
	for word := range strings.FieldsSeq(text) {
		number, err := strconv.Atoi(word)
		if err != nil {
			return nil
		}
		numbers = append(numbers, number)
	}
	return numbers
}

func (s *Service) count(post Post) (try int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, number := range post.Numbers {
		s.posts[number]++
	}
	return s.posts[post.Numbers[0]]
}

func (s *Service) record(post Post, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if status == http.StatusOK {
		s.accepted = append(s.accepted, post.Numbers...)
	} else {
		s.refusals++
	}
}

// Posts counts how often a number has been posted, whether or not it has been answered.
func (s *Service) Posts(number int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.posts[number]
}

// Seen counts the different numbers that have been posted.
func (s *Service) Seen() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.posts)
}

// Accepted lists the numbers that were answered with 200, in the order of the answers.
func (s *Service) Accepted() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.accepted)
}

// Refusals counts the calls that got any other answer.
func (s *Service) Refusals() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusals
}
