package s3

import (
	"io"
	"net/http"
	"sync"
)

// oneTryAtATime stops a request from reading its body once the request is over.
//
// If a server answers early or hangs up, net/http may still be sending the body after it has returned. minio-go has by
// then rewound the same reader for its next try, from which the old request would take bytes.
type oneTryAtATime struct{ http.RoundTripper }

func (t oneTryAtATime) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body == nil {
		return t.RoundTripper.RoundTrip(request)
	}
	sent := &revocable{body: request.Body}
	request = request.Clone(request.Context())
	request.Body = sent
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil {
		_ = sent.Close() // The error of the request says more.
		return nil, err
	}
	// To stop the sending any sooner would end the connection, and lose the text of an early answer.
	response.Body = answer{response.Body, sent}
	return response, nil
}

// revocable is a request's body that is never read once Close has returned.
type revocable struct {
	mu     sync.Mutex
	body   io.ReadCloser
	closed bool
}

func (r *revocable) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return 0, http.ErrBodyReadAfterClose
	}
	return r.body.Read(p)
}

func (r *revocable) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil
	}
	r.closed = true
	return r.body.Close()
}

// answer is a response's body, whose Close also closes that of the request.
type answer struct {
	io.ReadCloser
	sent io.Closer
}

func (a answer) Close() error {
	defer a.sent.Close()
	return a.ReadCloser.Close()
}
