package kerberos

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/patype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/benthos-jms/benthos-jms/internal/client/lease"
	"github.com/benthos-jms/benthos-jms/internal/client/smallfile"
)

// ciphers are the kinds of key that we use, with the most common first. The older ones are weak, and have another form
// of GSSAPI token, which franz-go cannot read.
func ciphers() []int32 {
	return []int32{
		etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
	}
}

// user is a principal, with its password or else its keys.
type user struct {
	name     types.PrincipalName
	realm    string
	password string
	keys     map[int32][]byte
}

func (u user) String() string { return u.name.PrincipalNameString() + "@" + u.realm }

// ciphers gives those for which the user has a key.
func (u user) ciphers() []int32 {
	return slices.DeleteFunc(ciphers(), func(cipher int32) bool { return u.password == "" && u.keys[cipher] == nil })
}

// offers lists the kinds of key that the KDC has for a user, each with the way to derive it from the password.
func offers(hints types.PADataSequence) (all types.ETypeInfo2) {
	for _, hint := range hints {
		if hint.PADataType == patype.PA_ETYPE_INFO2 {
			entries, _ := hint.GetETypeInfo2() // A malformed hint is as good as none.
			all = append(all, entries...)
		}
	}
	return all
}

// key gives the user's key of one kind.
func (u user) key(cipher int32, offered types.ETypeInfo2) (key types.EncryptionKey, err error) {
	if !slices.Contains(u.ciphers(), cipher) {
		return key, lease.Denied{Err: fmt.Errorf("the KDC wants a key of %s of type %d, which is not AES, or which the keytab lacks", u, cipher)}
	}
	key = types.EncryptionKey{KeyType: cipher, KeyValue: u.keys[cipher]}
	if u.password != "" {
		offer := types.ETypeInfo2Entry{EType: cipher}
		if i := slices.IndexFunc(offered, func(o types.ETypeInfo2Entry) bool { return o.EType == cipher }); i >= 0 {
			offer = offered[i]
		}
		key.KeyValue, err = u.derive(offer)
	}
	return key, err
}

// Anyone on the network can change an offer. With fewer rounds than these, our proof would make the password cheap to
// guess, and with more we would compute for up to an hour.
const minRounds, maxRounds = 4096, 1 << 20

// derive makes a key of the password. gokrb5's GetKeyFromPassword would follow the first offer, whatever its kind and rounds.
func (u user) derive(offer types.ETypeInfo2Entry) ([]byte, error) {
	cipher, err := crypto.GetEtype(offer.EType)
	if err != nil {
		return nil, err
	}
	params := cipher.GetDefaultStringToKeyParams()
	if len(offer.S2KParams) == 4 {
		if rounds := binary.BigEndian.Uint32(offer.S2KParams); rounds < minRounds || rounds > maxRounds {
			return nil, lease.Denied{Err: fmt.Errorf("the KDC wants the password hashed in %d rounds, and only %d to %d are allowed: use a keytab",
				rounds, minRounds, maxRounds)}
		}
		params = hex.EncodeToString(offer.S2KParams)
	}
	return cipher.StringToKey(u.password, cmp.Or(offer.Salt, u.name.GetSalt(u.realm)), params)
}

// readKeytab takes the user's latest keys. Older ones stay in a keytab after a rotation.
func (u *user) readKeytab(path string) error {
	content, err := smallfile.Read(os.Open, path)
	if err != nil {
		return err
	}
	table := keytab.New()
	// gokrb5's error would quote the keys.
	if guarded(func() error { return table.Unmarshal(content) }) != nil {
		return errors.New("the file is not a keytab, or is damaged: it must be binary, and not Base64")
	}
	var others []string
	var latest uint32
	u.keys = map[int32][]byte{}
	for _, entry := range table.Entries {
		if entry.Principal.String() != u.String() {
			others = append(others, entry.Principal.String())
			continue
		}
		if entry.KVNO > latest {
			latest = entry.KVNO
			clear(u.keys)
		}
		if entry.KVNO == latest {
			u.keys[entry.Key.KeyType] = entry.Key.KeyValue
		}
	}
	switch {
	case len(u.keys) == 0:
		return fmt.Errorf("it has no key of %s, and only those of %q", u, slices.Compact(slices.Sorted(slices.Values(others))))
	case len(u.ciphers()) == 0:
		return fmt.Errorf("it has no AES key of %s: export one, since RC4 and DES are not supported", u)
	}
	return nil
}

var errMalformed = errors.New("it is malformed")

// guarded runs gokrb5 on bytes from outside. That trusts the lengths and lists in them, and panics on some that are wrong.
func guarded(parse func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errMalformed
		}
	}()
	return parse()
}
