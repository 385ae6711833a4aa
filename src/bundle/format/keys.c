#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/fs.h"
#include "base/macros.h"
#include "base/random.h"
#include "base/str.h"
#include "bundle/format/keys.h"

#define SIGNATURE_SIZE 64

static const struct {
	int type;
	const char *name;
} algorithms[] = {
	[KEY_FOR_SIGNING] = { EVP_PKEY_ED25519, "Ed25519" },
	[KEY_FOR_A_HOST] = { EVP_PKEY_X25519, "X25519" },
};

static EVP_PKEY *
load(enum key_purpose purpose, bool is_private, struct str raw)
{
	return (is_private ? EVP_PKEY_new_raw_private_key : EVP_PKEY_new_raw_public_key)(
	    algorithms[purpose].type, NULL, (const unsigned char *)raw.ptr, raw.len);
}

static int
write_half(EVP_PKEY *key, bool is_private, const char *path, struct err *e)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_private ? 0600 : 0644);

	if (fd < 0)
		return err_sys(e, "cannot create %s", path);
	BIO *out = BIO_new_fd(fd, BIO_NOCLOSE);
	bool written = (is_private ? PEM_write_bio_PrivateKey(out, key, NULL, NULL, 0, NULL, NULL) :
				     PEM_write_bio_PUBKEY(out, key)) == 1 &&
	    fsync(fd) == 0;

	if (!written) {
		err_format_sys(e, "cannot write %s", path);
		unlink(path);
	}
	BIO_free(out);
	close(fd);
	return written ? 0 : -1;
}

int
keys_generate(struct arena *ar, enum key_purpose purpose, const char *stem, struct err *e)
{
	const char *private_path = str_printf(ar, "%s.key", stem);
	char seed[KEY_SIZE];

	random_fill(seed, sizeof(seed));
	EVP_PKEY *key = load(purpose, true, (struct str){ seed, sizeof(seed) });
	int rc = key != NULL ? write_half(key, true, private_path, e) :
			       err_set(e, "OpenSSL has no %s", algorithms[purpose].name);

	if (rc == 0 && (rc = write_half(key, false, str_printf(ar, "%s.pub", stem), e)) < 0)
		unlink(private_path);
	EVP_PKEY_free(key);
	return rc;
}

static int
decline_passphrase(UNUSED char *buffer, UNUSED int size, UNUSED int writing, UNUSED void *context)
{
	return -1;
}

int
keys_read(struct arena *ar, enum key_purpose purpose, bool is_private, const char *path,
    struct str *raw, struct err *e)
{
	unsigned char *bytes = arena_alloc(ar, KEY_SIZE);
	size_t len = KEY_SIZE;
	struct str text;

	if (fs_read(ar, path, &text, e) < 0)
		return -1;
	BIO *in = BIO_new_mem_buf(text.ptr, (int)text.len);
	EVP_PKEY *key = (is_private ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY)(
	    in, NULL, decline_passphrase, NULL);
	bool good = key != NULL && EVP_PKEY_id(key) == algorithms[purpose].type &&
	    (is_private ? EVP_PKEY_get_raw_private_key : EVP_PKEY_get_raw_public_key)(
		key, bytes, &len) == 1;

	EVP_PKEY_free(key);
	BIO_free(in);
	*raw = (struct str){ (const char *)bytes, KEY_SIZE };
	return good ? 0 :
		      err_set(e, "%s is not a %s %s key, as \"thin-bundle keygen%s\" makes one",
			  path, is_private ? "private" : "public", algorithms[purpose].name,
			  purpose == KEY_FOR_A_HOST ? " --host" : "");
}

int
keys_sign(struct arena *ar, struct str private_key, struct str digest, struct str *signature,
    struct err *e)
{
	EVP_PKEY *key = load(KEY_FOR_SIGNING, true, private_key);
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	unsigned char *bytes = arena_alloc(ar, SIGNATURE_SIZE);
	size_t len = SIGNATURE_SIZE;
	bool good = EVP_DigestSignInit(context, NULL, NULL, NULL, key) == 1 &&
	    EVP_DigestSign(context, bytes, &len, (const unsigned char *)digest.ptr, digest.len) ==
		1;

	EVP_MD_CTX_free(context);
	EVP_PKEY_free(key);
	*signature = (struct str){ (const char *)bytes, len };
	return good ? 0 : err_set(e, "OpenSSL cannot sign with this key");
}

bool
keys_verify(struct str public_key, struct str digest, struct str signature)
{
	EVP_PKEY *key = load(KEY_FOR_SIGNING, false, public_key);
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	bool good = EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1 &&
	    EVP_DigestVerify(context, (const unsigned char *)signature.ptr, signature.len,
		(const unsigned char *)digest.ptr, digest.len) == 1;

	EVP_MD_CTX_free(context);
	EVP_PKEY_free(key);
	return good;
}

bool
keys_public_half(struct str private_key, unsigned char *public_key)
{
	EVP_PKEY *key = load(KEY_FOR_A_HOST, true, private_key);
	size_t len = KEY_SIZE;
	bool good = key != NULL && EVP_PKEY_get_raw_public_key(key, public_key, &len) == 1;

	EVP_PKEY_free(key);
	return good;
}

/* OpenSSL itself refuses a shared secret of all zeros, so that needs no check here. */
bool
keys_agree(struct str private_key, struct str public_key, unsigned char *shared)
{
	EVP_PKEY *own = load(KEY_FOR_A_HOST, true, private_key);
	EVP_PKEY *peer = load(KEY_FOR_A_HOST, false, public_key);
	EVP_PKEY_CTX *context = own != NULL && peer != NULL ? EVP_PKEY_CTX_new(own, NULL) : NULL;
	size_t len = KEY_SIZE;
	bool good = context != NULL && EVP_PKEY_derive_init(context) == 1 &&
	    EVP_PKEY_derive_set_peer(context, peer) == 1 &&
	    EVP_PKEY_derive(context, shared, &len) == 1;

	EVP_PKEY_CTX_free(context);
	EVP_PKEY_free(peer);
	EVP_PKEY_free(own);
	return good;
}
