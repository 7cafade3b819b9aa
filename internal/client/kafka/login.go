package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/benthos-jms/benthos-jms/internal/client/lease"
)

// Login is one way to log in. All the clients of a component share it, so it must not be a sasl.ClosingMechanism.
type Login struct {
	sasl.Mechanism
	// Advice says what to check if the cluster refuses the login.
	Advice string
	// Refused, unless nil, is told the address of a broker that has refused the login.
	Refused func(address string)
}

// loginFailure is the error of a login that was refused, or for which no token, ticket or key could be had.
type loginFailure struct{ error }

func (f loginFailure) Unwrap() error { return f.error }

func isLoginFailure(err error) bool { return errors.As(err, new(loginFailure)) }

// isAnswer reports whether an error is what the cluster or an issuer has said, and not a failure of the network.
func isAnswer(err error) bool {
	return errors.As(err, new(*kerr.Error)) || errors.As(err, new(lease.Denied))
}

// unissued carries an issuer's error through franz-go. It hides its cause, which franz-go would take for the
// broker's, or for the end of a request's own context.
type unissued struct{ cause error }

func (u unissued) Error() string { return u.cause.Error() }

// watchedLogin is a Login whose use and failures one client notes.
type watchedLogin struct {
	*Login
	client *client
}

func (w watchedLogin) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	w.client.login.Store(w.Login)
	session, first, err := w.Login.Authenticate(ctx, address)
	if err != nil && ctx.Err() != nil {
		return nil, nil, kgo.ErrClientClosed
	} else if err != nil {
		err = unissued{err}
		w.client.unreachable.Store(&err) // No hook hears of a login that is repeated on an open connection.
	}
	return session, first, err
}

func (cl *client) mechanisms() (mechanisms []sasl.Mechanism) {
	for i := range cl.cluster.Logins {
		mechanisms = append(mechanisms, watchedLogin{&cl.cluster.Logins[i], cl})
	}
	return mechanisms
}

// noteRefusal has a token or a ticket replaced, if the error of a connection says that the broker has refused it.
func (cl *client) noteRefusal(broker kgo.BrokerMetadata, err error) {
	if login := cl.login.Load(); login != nil && login.Refused != nil && errors.Is(err, kerr.SaslAuthenticationFailed) {
		login.Refused(net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))))
	}
}

// explainLogin gives nil unless the error is that of a login. It leaves out the broker's words, which might quote a token.
func (cl *client) explainLogin(err error) error {
	login := cl.login.Load()
	switch issuer, unissued := errors.AsType[unissued](err); {
	case unissued:
		err = fmt.Errorf("cannot log in to %s: %w", cl.cluster, issuer.cause)
	case errors.Is(err, kerr.SaslAuthenticationFailed) && login != nil:
		err = fmt.Errorf("%s refuses the login by %s: %s (%w)", cl.cluster, login.Name(), login.Advice, code(err))
	case isAny(err, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState):
		err = fmt.Errorf("%s refuses the login: check the mechanism under sasl, and that this port offers it (%w)", cl.cluster, code(err))
	default:
		return nil
	}
	return loginFailure{err}
}
