#include <openssl/evp.h>

#include "base/cipher.h"
#include "base/str.h"

bool
cipher_transform(
    bool sealing, const unsigned char *key, const unsigned char *nonce, struct str in, void *result)
{
	if (!sealing && in.len < CIPHER_TAG_SIZE)
		return false;
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	size_t len = sealing ? in.len : in.len - CIPHER_TAG_SIZE;
	unsigned char *out = result;
	int written;
	bool good =
	    EVP_CipherInit_ex(context, EVP_chacha20_poly1305(), NULL, key, nonce, sealing) == 1 &&
	    (sealing ||
		EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, CIPHER_TAG_SIZE,
		    (void *)(in.ptr + len)) == 1) &&
	    (len == 0 ||
		EVP_CipherUpdate(context, out, &written, (const unsigned char *)in.ptr, (int)len) ==
		    1) &&
	    EVP_CipherFinal_ex(context, out + len, &written) == 1 &&
	    (!sealing ||
		EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, CIPHER_TAG_SIZE, out + len) ==
		    1);

	EVP_CIPHER_CTX_free(context);
	return good;
}
