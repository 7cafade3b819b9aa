package kerberos

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
)

const (
	// headStart is how long one KDC may be silent before the next is asked as well.
	headStart = 300 * time.Millisecond
	// maxAnswer is far above the ticket of a user who is in a thousand groups.
	maxAnswer = 1 << 20
)

// ask gives the first answer of any of a realm's KDCs. If that is a refusal, the error is a messages.KRBError.
func (c conf) ask(ctx context.Context, realm string, request []byte) ([]byte, error) {
	addresses, err := c.kdcs(realm)
	if err == nil && len(addresses) == 0 {
		addresses, err = lookUpKDCs(ctx, realm)
	}
	if err != nil {
		return nil, err
	}
	type result struct {
		answer []byte
		err    error
	}
	results := make(chan result, len(addresses))
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var failures []string
	for asked := 0; len(failures) < len(addresses); {
		var impatience <-chan time.Time
		if asked < len(addresses) {
			address := addresses[asked]
			asking.Go(func() {
				answer, err := exchange(ctx, address, request)
				results <- result{answer, err}
			})
			asked, impatience = asked+1, time.After(headStart)
		}
		select {
		case <-impatience:
		case r := <-results:
			var refusal messages.KRBError
			switch {
			case r.err != nil:
				failures = append(failures, r.err.Error())
			case refusal.Unmarshal(r.answer) != nil:
				return r.answer, nil
			case refusal.ErrorCode == errorcode.KDC_ERR_SVC_UNAVAILABLE:
				failures = append(failures, "one says that it is unavailable")
			default:
				return nil, refusal
			}
		}
	}
	return nil, fmt.Errorf("no KDC of the realm %s can be reached: %s", realm, strings.Join(failures, "; "))
}

func lookUpKDCs(ctx context.Context, realm string) (addresses []string, _ error) {
	_, records, _ := net.DefaultResolver.LookupSRV(ctx, "kerberos", "tcp", realm+".")
	for _, record := range records {
		addresses = append(addresses, net.JoinHostPort(record.Target, strconv.Itoa(int(record.Port))))
	}
	if len(addresses) == 0 {
		return nil, fmt.Errorf("neither krb5.conf nor DNS gives a KDC for the realm %s, whose case matters", realm)
	}
	return addresses, nil
}

// exchange speaks TCP, which RFC 4120 demands of every KDC.
func exchange(ctx context.Context, address string, request []byte) (answer []byte, err error) {
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = errors.New(address + " did not answer in time")
		}
	}()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var size uint32
	if _, err = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)); err == nil {
		err = binary.Read(conn, binary.BigEndian, &size)
	}
	if size > maxAnswer {
		return nil, errors.New(address + " does not speak Kerberos")
	}
	if answer = make([]byte, size); err == nil {
		_, err = io.ReadFull(conn, answer)
	}
	if err != nil {
		return nil, fmt.Errorf("%s hung up: %w", address, err)
	}
	return answer, nil
}
