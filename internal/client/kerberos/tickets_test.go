package kerberos

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/iana/patype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// grantingKDC grants every request of loginAt's user. spoil may change each answer before that is sealed.
func grantingKDC(t *testing.T, spoil func(*messages.KDCRepFields)) (address string) {
	own, _, err := crypto.GetKeyFromPassword("p", types.NewPrincipalName(1, "app"), "R", etypeID.AES256_CTS_HMAC_SHA1_96, nil)
	require.NoError(t, err)
	session := types.EncryptionKey{KeyType: own.KeyType, KeyValue: make([]byte, 32)}
	grant := func(request messages.KDCReqBody, kind int, key types.EncryptionKey, usage uint32) messages.KDCRepFields {
		now := time.Now().UTC()
		answer := messages.KDCRepFields{
			PVNO: 5, MsgType: kind, CRealm: "R", CName: request.CName,
			Ticket: messages.Ticket{TktVNO: 5, Realm: "R", SName: request.SName, EncPart: types.EncryptedData{EType: key.KeyType, Cipher: []byte{1}}},
			DecryptedEncPart: messages.EncKDCRepPart{
				Key: session, Nonce: request.Nonce, Flags: types.NewKrbFlags(), AuthTime: now, EndTime: now.Add(time.Hour), SRealm: "R", SName: request.SName,
			},
		}
		spoil(&answer)
		plain, err := answer.DecryptedEncPart.Marshal()
		assert.NoError(t, err)
		answer.EncPart, err = crypto.GetEncryptedData(plain, key, usage, 1)
		assert.NoError(t, err)
		return answer
	}
	return serveKDC(t, func(conn net.Conn) {
		var size uint32
		_ = binary.Read(conn, binary.BigEndian, &size)
		request, _ := io.ReadAll(io.LimitReader(conn, int64(size)))
		var answer []byte
		if first, second := new(messages.ASReq), new(messages.TGSReq); first.Unmarshal(request) == nil {
			answer, _ = (&messages.ASRep{KDCRepFields: grant(first.ReqBody, msgtype.KRB_AS_REP, own, keyusage.AS_REP_ENCPART)}).Marshal()
		} else if second.Unmarshal(request) == nil {
			answer, _ = (&messages.TGSRep{KDCRepFields: grant(second.ReqBody, msgtype.KRB_TGS_REP, session, keyusage.TGS_REP_ENCPART_SESSION_KEY)}).Marshal()
		}
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(answer))), answer...))
	})
}

func TestAnAnswerMustBeForItsRequest(t *testing.T) {
	logIn := func(spoil func(*messages.KDCRepFields)) error {
		_, _, err := loginAt(t, time.Hour, grantingKDC(t, spoil)).Authenticate(t.Context(), "127.0.0.1:1")
		return err
	}
	require.NoError(t, logIn(func(*messages.KDCRepFields) {}))
	other := types.NewPrincipalName(1, "other/127.0.0.1")
	for name, spoil := range map[string]func(*messages.KDCRepFields){
		"nonce":          func(a *messages.KDCRepFields) { a.DecryptedEncPart.Nonce++ },
		"user":           func(a *messages.KDCRepFields) { a.CName = other },
		"user's realm":   func(a *messages.KDCRepFields) { a.CRealm = "OTHER" },
		"sealed service": func(a *messages.KDCRepFields) { a.DecryptedEncPart.SName = other },
		"sealed realm":   func(a *messages.KDCRepFields) { a.DecryptedEncPart.SRealm = "OTHER" },
		"service":        func(a *messages.KDCRepFields) { a.Ticket.SName, a.DecryptedEncPart.SName = other, other },
		"open referral":  func(a *messages.KDCRepFields) { a.Ticket.SName = types.NewPrincipalName(2, "krbtgt/OTHER") },
		"open realm":     func(a *messages.KDCRepFields) { a.Ticket.Realm = "OTHER" },
	} {
		for _, kind := range []int{msgtype.KRB_AS_REP, msgtype.KRB_TGS_REP} {
			assert.ErrorIs(t, logIn(func(a *messages.KDCRepFields) {
				if a.MsgType == kind {
					spoil(a)
				}
			}), errAnswer, "%s in a message of type %d", name, kind)
		}
	}
}

// offer words PA-ETYPE-INFO2, with one entry for each kind of key. Each has its own salt.
func offer(t *testing.T, rounds uint32, ciphers ...int32) types.PADataSequence {
	var entries string
	for _, cipher := range ciphers {
		entries += fmt.Sprintf("3012a0030201%02xa1031b01%02xa2060404%08x", cipher, 'A'+cipher, rounds)
	}
	value, err := hex.DecodeString(fmt.Sprintf("30%02x%s", len(entries)/2, entries))
	require.NoError(t, err)
	return types.PADataSequence{{PADataType: patype.PA_ETYPE_INFO2, PADataValue: value}}
}

func TestTheProofUsesAKeyThatBothSidesHave(t *testing.T) {
	const cipher = etypeID.AES128_CTS_HMAC_SHA1_96
	name := types.NewPrincipalName(1, "app")
	key, _, err := crypto.GetKeyFromPassword("p", name, "R", cipher, offer(t, 4096, cipher))
	require.NoError(t, err)
	for first, u := range map[int32]user{
		etypeID.AES256_CTS_HMAC_SHA1_96: {name: name, realm: "R", keys: map[int32][]byte{cipher: key.KeyValue}},
		etypeID.RC4_HMAC:                {name: name, realm: "R", password: "p"},
	} {
		proof, err := u.proof(offer(t, 4096, first, cipher))
		require.NoError(t, err)
		var sealed types.EncryptedData
		require.NoError(t, sealed.Unmarshal(proof[0].PADataValue))
		_, err = crypto.DecryptEncPart(sealed, key, keyusage.AS_REQ_PA_ENC_TIMESTAMP)
		assert.NoError(t, err)
	}
}

func TestAHintCannotMakeAKeyWeakOrEndless(t *testing.T) {
	u := user{name: types.NewPrincipalName(1, "app"), realm: "R", password: "p"}
	for _, rounds := range []uint32{1, 1<<20 + 1} {
		_, err := u.proof(offer(t, rounds, etypeID.AES128_CTS_HMAC_SHA1_96))
		assert.ErrorContains(t, err, "rounds", rounds)
	}
}

func TestAWrongPasswordIsTriedOnceForAllBrokersAndComponents(t *testing.T) {
	for _, code := range []int32{errorcode.KDC_ERR_PREAUTH_FAILED, errorcode.KRB_AP_ERR_BAD_INTEGRITY} {
		address, requests := fakeKDC(t, refusal(t, code))
		input := loginAt(t, time.Hour, address)
		output, err := New(input.config)
		require.NoError(t, err)
		var logins sync.WaitGroup
		for _, login := range []*Login{input, output} {
			for _, broker := range []string{"127.0.0.1:1", "localhost:1"} {
				logins.Go(func() {
					_, _, err := login.Authenticate(t.Context(), broker)
					assert.ErrorIs(t, err, errWrongKey)
				})
			}
		}
		logins.Wait()
		assert.EqualValues(t, 1, requests.Load())
	}
}

func TestAWrongKeyIsTriedTooRarelyToLockItsAccount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start := guardOf(t.TempDir(), user{}), time.Now()
		var minutes []float64
		for ; time.Since(start) < 150*time.Minute; time.Sleep(time.Second) {
			_, _ = g.admit(t.Context(), func() (ticket, error) {
				minutes = append(minutes, time.Since(start).Minutes())
				if len(minutes) == 4 {
					return ticket{}, nil
				}
				return ticket{}, errWrongKey
			})
		}
		// The fourth succeeds, and the pauses start afresh.
		assert.InDeltaSlice(t, []float64{0, 1, 11, 71, 71, 72, 82, 142}, minutes, 0.1)
	})
}
