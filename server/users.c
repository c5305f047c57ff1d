#include "server/users.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

/* The least that OWASP recommends for Argon2id, since the hash must fit on a small machine. */
enum {
    HASH_PASSES = 2,
    HASH_MEMORY_BYTES = 19 << 20,
};

_Static_assert(USER_HASH_BYTES == crypto_pwhash_argon2id_STRBYTES, "a hash must fit");

const char *const user_role_names[] = {[CQL_ROLE_ADMIN] = "admin",
                                       [CQL_ROLE_READ_WRITE] = "read-write",
                                       [CQL_ROLE_READ_ONLY] = "read-only",
                                       NULL};

#define FOR_EACH_USER(user, users)                                                                 \
    for (struct user * (user) = BUFFER_ITEMS(&(users)->list, struct user);                         \
         (user) != NULL && (uint8_t *)(user) < (users)->list.data + (users)->list.length;          \
         (user)++)

static enum status start_sodium(struct error *error) {
    return sodium_init() >= 0 ? STATUS_OK
                              : error_set(error, STATUS_IO_ERROR, "libsodium failed to start");
}

/* Reading */

static enum status read_text(int descriptor, const char *path, struct buffer *text,
                             struct error *error) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode) ||
        facts.st_size > USERS_FILE_MAX_BYTES) {
        return error_set(error, STATUS_INVALID, "the users file %s is not a file of at most 1 MiB",
                         path);
    }

    uint8_t *room = buffer_reserve(text, (size_t)facts.st_size);
    if (room == NULL) {
        return error_no_memory(error);
    }

    ssize_t count = read(descriptor, room, (size_t)facts.st_size);
    if (count < 0) {
        return error_from_errno(error, errno, "reading the users file", path);
    }
    text->length = (size_t)count;
    return STATUS_OK;
}

enum status users_read(const char *path, struct users *users, struct error *error) {
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) {
        return error_from_errno(error, errno, "opening the users file", path);
    }

    enum status status = read_text(descriptor, path, &users->text, error);
    close(descriptor);
    return status;
}

/* Parsing */

static struct bytes trim(struct bytes text) {
    while (text.length > 0 && isspace(text.data[text.length - 1])) {
        text.length--;
    }
    while (text.length > 0 && isspace(text.data[0])) {
        text = (struct bytes){text.data + 1, text.length - 1};
    }
    return text;
}

enum status user_check_name(struct bytes name, struct error *error) {
    bool is_valid = name.length > 0 && name.length <= USER_NAME_MAX_BYTES && name.data[0] != '#' &&
                    wire_is_utf8(name);
    for (size_t i = 0; is_valid && i < name.length; i++) {
        is_valid = name.data[i] > ' ' && name.data[i] != ':' && !iscntrl(name.data[i]);
    }
    return is_valid ? STATUS_OK
                    : error_set(error, STATUS_INVALID,
                                "a name is 1 to %d bytes of UTF-8 without spaces, colons or a "
                                "leading #",
                                USER_NAME_MAX_BYTES);
}

static bool parse_role(struct bytes text, enum cql_role *role_out) {
    for (int role = 0; user_role_names[role] != NULL; role++) {
        if (bytes_equal(text, bytes_of_text(user_role_names[role]))) {
            *role_out = (enum cql_role)role;
            return true;
        }
    }
    return false;
}

/* `user` is all zeros. */
static enum status parse_user(struct bytes line, struct user *user, struct error *error) {
    struct byte_reader reader = byte_reader_of(line);
    struct bytes name = trim(byte_reader_take_until(&reader, ':'));
    struct bytes role = trim(byte_reader_take_until(&reader, ':'));
    struct bytes hash = trim(byte_reader_take(&reader, reader.remaining_bytes));
    if (hash.length == 0) {
        return error_set(error, STATUS_INVALID, "expected NAME:ROLE:HASH");
    }
    if (user_check_name(name, error) != STATUS_OK) {
        return STATUS_INVALID;
    }
    if (!parse_role(role, &user->role)) {
        return error_set(error, STATUS_INVALID, "the role is admin, read-write or read-only");
    }

    bytes_copy_to((uint8_t *)user->name, name);
    if (hash.length < sizeof(user->hash)) {
        bytes_copy_to((uint8_t *)user->hash, hash);
    }
    if (crypto_pwhash_argon2id_str_needs_rehash(user->hash, HASH_PASSES, HASH_MEMORY_BYTES) < 0) {
        return error_set(error, STATUS_INVALID,
                         "the third field is no Argon2id hash; 'stationdb user add' makes one");
    }

    user->fingerprint = XXH3_64bits_withSeed(hash.data, hash.length,
                                             XXH3_64bits(name.data, name.length) + user->role);
    return STATUS_OK;
}

static enum status add_line(struct users *users, struct bytes line, struct error *error) {
    struct bytes content = trim(line);
    if (content.length == 0 || content.data[0] == '#') {
        return STATUS_OK;
    }

    struct user user = {.line = line};
    enum status status = parse_user(content, &user, error);
    if (status != STATUS_OK) {
        return status;
    }
    if (users_find(users, bytes_of_text(user.name)) != NULL) {
        return error_set(error, STATUS_INVALID, "an earlier line has the same name");
    }

    buffer_append(&users->list, &user, sizeof(user));
    return users->list.failed ? error_no_memory(error) : STATUS_OK;
}

/* With its ending, which is LF, CR or both. */
static struct bytes take_line(struct byte_reader *reader) {
    const uint8_t *text = reader->next;
    size_t length = 1;
    while (length < reader->remaining_bytes && text[length - 1] != '\n' &&
           (text[length - 1] != '\r' || text[length] == '\n')) {
        length++;
    }
    return byte_reader_take(reader, length);
}

enum status users_parse(const char *path, struct users *users, struct error *error) {
    static const uint8_t byte_order_mark[] = {0xEF, 0xBB, 0xBF};
    struct bytes text = buffer_bytes(&users->text);
    if (start_sodium(error) != STATUS_OK) {
        return STATUS_IO_ERROR;
    }
    if (text.length > 0 && memchr(text.data, 0, text.length) != NULL) {
        return error_set(error, STATUS_INVALID, "the users file %s is not UTF-8 text", path);
    }

    randombytes_buf(users->proof_key, sizeof(users->proof_key));
    struct byte_reader reader = byte_reader_of(text);
    if (text.length >= sizeof(byte_order_mark) &&
        memcmp(text.data, byte_order_mark, sizeof(byte_order_mark)) == 0) {
        byte_reader_take(&reader, sizeof(byte_order_mark));
    }

    for (size_t number = 1; reader.remaining_bytes > 0; number++) {
        enum status status = add_line(users, take_line(&reader), error);
        if (status != STATUS_OK) {
            return error_wrap(error, status, "the users file %s, line %zu", path, number);
        }
    }
    return STATUS_OK;
}

void users_free(struct users *users) {
    buffer_free(&users->text);
    buffer_free(&users->list);
    sodium_memzero(users->proof_key, sizeof(users->proof_key));
}

/* Looking up */

struct user *users_find(const struct users *users, struct bytes name) {
    FOR_EACH_USER(user, users) {
        if (bytes_equal(bytes_of_text(user->name), name)) {
            return user;
        }
    }
    return NULL;
}

bool users_have_fingerprint(const struct users *users, uint64_t fingerprint) {
    FOR_EACH_USER(user, users) {
        if (user->fingerprint == fingerprint) {
            return true;
        }
    }
    return false;
}

/* Passwords */

const struct user *users_check_password(struct users *users, struct bytes name,
                                        struct bytes password) {
    if (users->list.length == 0) {
        return NULL;
    }

    uint8_t proof[USER_PROOF_BYTES];
    crypto_generichash(proof, sizeof(proof), password.data, password.length, users->proof_key,
                       sizeof(users->proof_key));
    struct user *user = users_find(users, name);
    if (user != NULL && user->has_proof && sodium_memcmp(proof, user->proof, sizeof(proof)) == 0) {
        return user;
    }

    const struct user *checked = user != NULL ? user : BUFFER_ITEMS(&users->list, struct user);
    assert(checked != NULL);
    const char *hash = checked->hash;
    if (crypto_pwhash_argon2id_str_verify(hash, (const char *)password.data, password.length) !=
            0 ||
        user == NULL) {
        return NULL;
    }

    user->has_proof = true;
    memcpy(user->proof, proof, sizeof(proof));
    return user;
}

enum status user_append_line(struct buffer *text, const char *name, enum cql_role role,
                             const char *password, struct error *error) {
    char hash[USER_HASH_BYTES];
    if (start_sodium(error) != STATUS_OK) {
        return STATUS_IO_ERROR;
    }
    if (crypto_pwhash_argon2id_str(hash, password, strlen(password), HASH_PASSES,
                                   HASH_MEMORY_BYTES) != 0) {
        return error_no_memory(error);
    }

    buffer_append_format(text, "%s:%s:%s\n", name, user_role_names[role], hash);
    return text->failed ? error_no_memory(error) : STATUS_OK;
}
