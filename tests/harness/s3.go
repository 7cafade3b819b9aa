package harness

import (
	"io"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"
)

// S3 is a real S3 server. It has the bucket lake, and the keys admin, writer and reader, whose secrets
// are their names followed by "-secret".
type S3 struct{ *Server }

// SharedS3 returns the S3 server that all tests use, starting it if need be.
func SharedS3(t testing.TB) S3 {
	t.Helper()
	return S3{SharedServer(t, "s3")}
}

// reader returns a client that may read, and a function that closes it.
func (s S3) reader(t testing.TB) (*minio.Client, func()) {
	t.Helper()
	transport, err := minio.DefaultTransport(false)
	require.NoError(t, err)
	client, err := minio.New(s.Addr(), &minio.Options{Creds: credentials.NewStaticV4("reader", "reader-secret", ""), Transport: transport})
	require.NoError(t, err)
	return client, transport.CloseIdleConnections
}

// Encryption returns how the server says that it has encrypted an object of the bucket lake.
func (s S3) Encryption(t testing.TB, name string) string {
	t.Helper()
	client, closeClient := s.reader(t)
	defer closeClient()
	info, err := client.StatObject(t.Context(), "lake", name, minio.StatObjectOptions{})
	require.NoError(t, err)
	return info.Metadata.Get("X-Amz-Server-Side-Encryption")
}

// Objects returns the content of each object in a directory of the bucket lake, by its name beneath that directory.
func (s S3) Objects(t testing.TB, directory string) map[string][]byte {
	t.Helper()
	client, closeClient := s.reader(t)
	defer closeClient()

	objects, prefix := map[string][]byte{}, directory+"/"
	for info := range client.ListObjectsIter(t.Context(), "lake", minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		require.NoError(t, info.Err)
		object, err := client.GetObject(t.Context(), "lake", info.Key, minio.GetObjectOptions{})
		require.NoError(t, err)
		objects[info.Key[len(prefix):]], err = io.ReadAll(object)
		require.NoError(t, err)
		require.NoError(t, object.Close())
	}
	return objects
}
