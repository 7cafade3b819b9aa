package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// request mirrors Request.java.
type request struct {
	ID           int64        `json:"id"`
	Op           string       `json:"op"`
	Endpoint     endpoint     `json:"endpoint"`
	Destination  string       `json:"destination,omitempty"`
	Subscription Subscription `json:"subscription"`
	Handle       int64        `json:"handle,omitempty"`
	Messages     []Message    `json:"messages,omitempty"`
	Count        int          `json:"count,omitempty"`
	From         int          `json:"from,omitempty"`
	Size         int          `json:"size,omitempty"`
	WaitMillis   int64        `json:"waitMillis,omitempty"`
	ReplyTo      string       `json:"replyTo,omitempty"`
	ByMessageID  bool         `json:"byMessageId,omitempty"`
}

type endpoint struct {
	Client       Client `json:"client"`
	Port         int    `json:"port"`
	User         string `json:"user,omitempty"`
	Password     string `json:"password,omitempty"`
	Transactions bool   `json:"transactions"`
	QueuePrefix  string `json:"queuePrefix"`
	TopicPrefix  string `json:"topicPrefix"`
	Compresses   bool   `json:"compresses"`
}

// response mirrors Judge.Response.
type response struct {
	ID       int64
	Error    string
	Messages []Message
	IDs      []string
	Numbers  []int
	Count    int
}

// judge is the one JVM that runs the JMS clients of a Maven project, for all tests.
type judge struct {
	process *child
	lastID  atomic.Int64
	waiting sync.Map // a chan response for each request id

	writing  sync.Mutex
	requests *json.Encoder
}

// judges holds a func() (*judge, error) for each Maven project.
var judges sync.Map

func judgeOf(project string) (*judge, error) {
	once, _ := judges.LoadOrStore(project, sync.OnceValues(func() (*judge, error) { return startJudge(project) }))
	return once.(func() (*judge, error))()
}

func startJudge(project string) (*judge, error) {
	dir, err := scratchDir("judge")
	if err != nil {
		return nil, err
	}
	cmd := javaCommand(project, "Judge")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	responses, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	cmd.Stdout = stdout
	process, err := startChild(cmd, filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	j := &judge{process: process, requests: json.NewEncoder(stdin)}
	go j.read(responses)
	return j, nil
}

func (j *judge) read(responses io.Reader) {
	decoder := json.NewDecoder(responses)
	for {
		var res response
		if err := decoder.Decode(&res); err != nil {
			if !errors.Is(err, io.EOF) {
				fmt.Fprintln(os.Stderr, "reading from the judge:", err)
			}
			j.process.kill()
			return
		}
		if waiter, ok := j.waiting.Load(res.ID); ok {
			waiter.(chan response) <- res
		}
	}
}

func (j *judge) call(req request) (response, error) {
	req.ID = j.lastID.Add(1)
	answer := make(chan response, 1)
	j.waiting.Store(req.ID, answer)
	defer j.waiting.Delete(req.ID)

	j.writing.Lock()
	err := j.requests.Encode(req)
	j.writing.Unlock()
	if err != nil {
		return response{}, fmt.Errorf("writing to the judge: %w\n%s", err, tail(j.process.output()))
	}

	select {
	case res := <-answer:
		if res.Error != "" {
			return res, fmt.Errorf("%s client, %s %s: %s", req.Endpoint.Client, req.Op, req.Destination, res.Error)
		}
		return res, nil
	case <-j.process.exited:
		return response{}, fmt.Errorf("the judge exited:\n%s", tail(j.process.output()))
	case <-time.After(longTimeout):
		return response{}, fmt.Errorf("the judge did not finish %s:\n%s", req.Op, tail(j.process.output()))
	}
}
