package kerberos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/iana/patype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/benthos-jms/benthos-jms/internal/client/lease"
)

// ticket is a KDC's answer, with its secret part decrypted.
type ticket struct{ messages.KDCRepFields }

// life goes by the KDC's clock alone, which may differ from ours by minutes.
func (t ticket) life() time.Duration {
	part := t.DecryptedEncPart
	return part.EndTime.Sub(cmp.Or(part.StartTime, part.AuthTime))
}

var (
	errWrongKey = errors.New("the password or the keytab is wrong or out of date")
	errAnswer   = errors.New("the KDC's answer is malformed, or is not for this request: check the case of username and its realm")
)

// referral gives the realm whose tickets this one grants, or "" if it is for a service.
func (t ticket) referral() string {
	if name := t.Ticket.SName.NameString; len(name) == 2 && name[0] == "krbtgt" {
		return name[1]
	}
	return ""
}

// open decrypts an answer, and verifies it as in sections 3.1.5 and 3.3.4 of RFC 4120. Only the sealed part proves what a
// ticket is for. gokrb5's Verify forgets the salt of the first exchange, and skips the service's name in the second.
func open(answer messages.KDCRepFields, key types.EncryptionKey, usage uint32, asked messages.KDCReqBody, userRealm string) (ticket, error) {
	first := usage == keyusage.AS_REP_ENCPART
	plain, err := crypto.DecryptEncPart(answer.EncPart, key, usage)
	if err != nil && first {
		return ticket{}, errWrongKey
	}
	if err != nil || answer.DecryptedEncPart.Unmarshal(plain) != nil {
		return ticket{}, errAnswer
	}
	t, sealed := ticket{answer}, answer.DecryptedEncPart
	rightUser := t.CName.Equal(asked.CName) && t.CRealm == userRealm
	rightRealm := sealed.SRealm == asked.Realm && t.Ticket.Realm == asked.Realm
	rightService := sealed.SName.Equal(t.Ticket.SName) && (sealed.SName.Equal(asked.SName) || !first && t.referral() != "")
	if sealed.Nonce != asked.Nonce || !rightUser || !rightRealm || !rightService {
		return ticket{}, errAnswer
	}
	return t, nil
}

// asking gives the settings by which gokrb5 words a request.
func asking(ciphers []int32) *config.Config {
	c := config.New()
	c.LibDefaults.DefaultTktEnctypeIDs, c.LibDefaults.DefaultTGSEnctypeIDs = ciphers, ciphers
	return c
}

// logIn gets the ticket that grants tickets, as in section 3.1 of RFC 4120.
func (c conf) logIn(ctx context.Context, u user) (ticket, error) {
	// The KDC takes the user's key from the start of the list, and may need the rest for the session's.
	rest := slices.DeleteFunc(ciphers(), func(cipher int32) bool { return slices.Contains(u.ciphers(), cipher) })
	request, err := messages.NewASReqForTGT(u.realm, asking(append(u.ciphers(), rest...)), u.name)
	if err != nil {
		return ticket{}, err
	}
	var hints types.PADataSequence
	answer, err := c.send(ctx, u.realm, &request)
	if demand, ok := errors.AsType[messages.KRBError](err); ok && demand.ErrorCode == errorcode.KDC_ERR_PREAUTH_REQUIRED {
		if hints.Unmarshal(demand.EData) != nil {
			return ticket{}, errAnswer
		}
		if request.PAData, err = u.proof(hints); err == nil {
			answer, err = c.send(ctx, u.realm, &request)
		}
	}
	if refusal, ok := errors.AsType[messages.KRBError](err); ok &&
		(refusal.ErrorCode == errorcode.KDC_ERR_PREAUTH_FAILED || refusal.ErrorCode == errorcode.KRB_AP_ERR_BAD_INTEGRITY) {
		return ticket{}, errWrongKey
	} else if err != nil {
		return ticket{}, explain(err, u.String())
	}
	var reply messages.ASRep
	if reply.Unmarshal(answer) != nil {
		return ticket{}, errAnswer
	}
	key, err := u.key(reply.EncPart.EType, offers(slices.Concat(reply.PAData, hints)))
	if err != nil {
		return ticket{}, err
	}
	return open(reply.KDCRepFields, key, keyusage.AS_REP_ENCPART, request.ReqBody, u.realm)
}

// proof gives the time under the user's key, which most KDCs demand before they answer.
func (u user) proof(hints types.PADataSequence) (types.PADataSequence, error) {
	cipher, offered := u.ciphers()[0], offers(hints)
	if i := slices.IndexFunc(offered, func(o types.ETypeInfo2Entry) bool { return slices.Contains(u.ciphers(), o.EType) }); i >= 0 {
		cipher = offered[i].EType
	} else if len(offered) > 0 {
		cipher = offered[0].EType // The error then names it.
	}
	key, err := u.key(cipher, offered)
	if err != nil {
		return nil, err
	}
	now, err := types.GetPAEncTSEncAsnMarshalled()
	if err != nil {
		return nil, err
	}
	sealed, err := crypto.GetEncryptedData(now, key, keyusage.AS_REQ_PA_ENC_TIMESTAMP, 0)
	if err != nil {
		return nil, err
	}
	value, err := sealed.Marshal()
	return types.PADataSequence{{PADataType: patype.PA_ENC_TIMESTAMP, PADataValue: value}}, err
}

// serviceTicket gets the ticket for a service on a host, which may be in a realm that trusts the user's directly.
func (c conf) serviceTicket(ctx context.Context, granting ticket, service, host string) (ticket, error) {
	wanted := types.PrincipalName{NameType: nametype.KRB_NT_PRINCIPAL, NameString: []string{service, host}}
	own, first := granting.Ticket.Realm, wanted
	if realm := c.realmOf(host); realm != "" && realm != own {
		first = types.PrincipalName{NameType: nametype.KRB_NT_SRV_INST, NameString: []string{"krbtgt", realm}}
	}
	t, err := c.trade(ctx, granting, own, first)
	if realm := t.referral(); err == nil && realm != "" {
		t, err = c.trade(ctx, t, realm, wanted)
	}
	if err == nil && !t.Ticket.SName.Equal(wanted) {
		err = lease.Denied{Err: fmt.Errorf("the KDC gives a ticket for %s in place of %s: the realm of the brokers must trust the user's directly",
			t.Ticket.SName.PrincipalNameString(), wanted.PrincipalNameString())}
	}
	return t, err
}

// trade shows a realm's KDC one ticket to get another, as in section 3.3 of RFC 4120.
func (c conf) trade(ctx context.Context, granting ticket, realm string, name types.PrincipalName) (ticket, error) {
	key := granting.DecryptedEncPart.Key
	request, err := messages.NewTGSReq(granting.CName, realm, asking(ciphers()), granting.Ticket, key, name, false)
	if err != nil {
		return ticket{}, err
	}
	answer, err := c.send(ctx, realm, &request)
	if err != nil {
		return ticket{}, explain(err, name.PrincipalNameString()+"@"+realm)
	}
	var reply messages.TGSRep
	if reply.Unmarshal(answer) != nil {
		return ticket{}, errAnswer
	}
	return open(reply.KDCRepFields, key, keyusage.TGS_REP_ENCPART_SESSION_KEY, request.ReqBody, granting.CRealm)
}

func (c conf) send(ctx context.Context, realm string, request interface{ Marshal() ([]byte, error) }) ([]byte, error) {
	encoded, err := request.Marshal()
	if err != nil {
		return nil, err
	}
	return c.ask(ctx, realm, encoded)
}

// explain words a KDC's refusal of a request that concerns a principal.
func explain(err error, principal string) error {
	refusal, ok := errors.AsType[messages.KRBError](err)
	if !ok {
		return err
	}
	switch refusal.ErrorCode {
	case errorcode.KDC_ERR_C_PRINCIPAL_UNKNOWN:
		err = fmt.Errorf("the KDC does not know the user %s: check username", principal)
	case errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN:
		err = fmt.Errorf("the KDC does not know the service %s: check service_name, that seed_brokers has the hosts' full names, "+
			"and [domain_realm] in krb5.conf", principal)
	case errorcode.KDC_ERR_ETYPE_NOSUPP:
		err = fmt.Errorf("the KDC has no AES key of %s that we can use: enable AES for that account", principal)
	case errorcode.KRB_AP_ERR_SKEW:
		err = errors.New("this machine's clock is too far from the KDC's: set the clock")
	default:
		err = fmt.Errorf("the KDC refuses %s: %s", principal, strings.TrimSpace(errorcode.Lookup(refusal.ErrorCode)))
	}
	return lease.Denied{Err: err}
}
