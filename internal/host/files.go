package host

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"
)

// pauseAfterFailure is how long a message from a file waits before it is written again.
const pauseAfterFailure = 500 * time.Millisecond

// fileReader stands around Benthos's file and csv inputs. At the end of their last file, those forget the messages that
// have failed, and the program exits with 0. So this one retries a failed write by itself, which holds the input open.
// A message that has failed a processor would only fail again. It is left out, and reported.
type fileReader[T any, Transaction transaction[T], Statuses any] struct {
	relay[T, Statuses]
	leftOut func()
	// Each retry holds retrying for reading, so that nothing more is read meanwhile.
	retrying sync.RWMutex
}

func readingFiles[T any, Transaction transaction[T], Statuses any](inner streamedInput[T, Statuses], leftOut func()) streamedInput[T, Statuses] {
	r := &fileReader[T, Transaction, Statuses]{relay: relayOf(inner), leftOut: leftOut}
	go r.forward()
	return r
}

func (r *fileReader[T, _, _]) forward() {
	for read := range r.streamedInput.TransactionChan() {
		r.retrying.Lock()
		r.retrying.Unlock() //nolint:staticcheck // It only waits for the retries.
		r.send(read)
	}
	r.close()
	r.retrying.Lock()
	defer r.retrying.Unlock()
	close(r.out)
}

func (r *fileReader[T, _, _]) retry(read T) {
	r.retrying.RLock()
	defer r.retrying.RUnlock()
	select {
	case <-time.After(pauseAfterFailure):
		r.send(read)
	case <-r.open.Done():
	}
}

// reading is in the context of the messages of one read.
type reading struct {
	leftOut func()
	// failure is why one of them was left out. The input must hear of it, or it would delete the file.
	failure atomic.Pointer[error]
}

type readingKey struct{}

// leaveOut reports false if a message has not come from a file.
func leaveOut(message context.Context, cause error) bool {
	r, fromFile := message.Value(readingKey{}).(*reading)
	if fromFile {
		r.failure.Store(&cause)
		r.leftOut()
	}
	return fromFile
}

// refusal is the error of a reject output, which would refuse the message again.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func refusing[Batch any](batch Batch) (Batch, verdict) {
	return batch, func(err error) error {
		if err == nil {
			return nil
		}
		return refusal{err}
	}
}

// send passes on a copy of what was read, since the pipeline may change its messages.
func (r *fileReader[T, Transaction, _]) send(read T) {
	copied, state := read, &reading{leftOut: r.leftOut}
	payload := reflect.ValueOf(&copied).Elem().FieldByName("Payload")
	payload.Set(payload.MethodByName("ShallowCopy").Call(nil)[0])
	for _, message := range payload.Seq2() {
		ctx := context.WithValue(message.Interface().(interface{ GetContext() context.Context }).GetContext(), readingKey{}, state)
		message.Set(message.MethodByName("WithContext").Call([]reflect.Value{reflect.ValueOf(ctx)})[0])
	}
	var answered atomic.Bool
	poke[answer](&copied, answerField, func(ctx context.Context, err error) error {
		switch failure := state.failure.Load(); {
		case answered.Swap(true): // Some outputs answer a failed write more than once.
			return nil
		case errors.As(err, new(refusal)):
			r.leftOut()
		case err != nil:
			go r.retry(read)
			return nil
		case failure != nil:
			err = *failure
		}
		return Transaction(&read).Ack(ctx, err)
	})
	r.pass(copied)
}
