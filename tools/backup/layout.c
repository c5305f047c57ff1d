#include "tools/backup/layout.h"

#include "sstable/sstable.h"

enum status layout_generation(const struct backup_folder *folder,
                              const struct generation *generation, struct error *error) {
    const struct tree *tree = &folder->tree;
    struct file_path own = generation_folder(generation->number);
    struct file_path tables = tree_path("%s/%s", own.text, sstable_files.folder);
    enum status status = tree_make_folder(tree, generation_records.folder, own.text, error);
    if (status == STATUS_OK) {
        status = tree_make_folder(tree, own.text, tables.text, error);
    }

    for (size_t index = 0; status == STATUS_OK && index < generation_file_count(generation);
         index++) {
        const struct listed_file *file = generation_file(generation, index);
        struct file_path pooled;
        if (backup_folder_find_pooled(folder, generation, file, &pooled)) {
            status =
                tree_link(tree, pooled.text,
                          backup_folder_link_path(generation->number, file->number).text, error);
        }
    }
    if (status == STATUS_INVALID) {
        return tree->filesystem->sync_folder(tree->filesystem, tables.text, error);
    }

    if (status == STATUS_OK) {
        status = tree->filesystem->sync_folder(tree->filesystem, tables.text, error);
    }
    return status == STATUS_OK
               ? tree_store(tree, own.text, tree_path("%s/" MANIFEST_FILE, own.text).text,
                            buffer_bytes(&generation->manifest), error)
               : status;
}

enum kinship {
    KINSHIP_NONE,
    KINSHIP_SAME,
    KINSHIP_RIVAL /* The top's manifest means another file by that number. */
};

static enum kinship compare_with_top(const struct backup_folder *folder,
                                     const struct generation *generation,
                                     const struct listed_file *file) {
    const struct generation *top = backup_folder_find(folder, folder->top_number);
    const struct listed_file *other = top == NULL ? NULL : generation_find_file(top, file->number);
    if (other == NULL) {
        return KINSHIP_NONE;
    }
    return strcmp(backup_folder_source(folder, top, other).text,
                  backup_folder_source(folder, generation, file).text) == 0
               ? KINSHIP_SAME
               : KINSHIP_RIVAL;
}

static enum status withdraw_top_if_rival(const struct backup_folder *folder,
                                         const struct generation *generation, struct error *error) {
    bool has_rival = folder->top_number == 0;
    for (size_t index = 0; !has_rival && index < generation_file_count(generation); index++) {
        has_rival = compare_with_top(folder, generation, generation_file(generation, index)) ==
                    KINSHIP_RIVAL;
    }
    if (!has_rival) {
        return STATUS_OK;
    }

    struct filesystem *filesystem = folder->tree.filesystem;
    enum status status = tree_remove(&folder->tree, MANIFEST_FILE, error);
    return status == STATUS_OK ? filesystem->sync_folder(filesystem, ".", error) : status;
}

/* A file that is missing stays so, as in any damaged data folder, which a salvage can then mend. */
static enum status place_at_top(const struct backup_folder *folder,
                                const struct generation *generation, const struct listed_file *file,
                                struct error *error) {
    const struct tree *tree = &folder->tree;
    struct file_path source = backup_folder_source(folder, generation, file);
    struct file_path target = file_family_path(&sstable_files, file->number);
    bool is_there = compare_with_top(folder, generation, file) == KINSHIP_SAME &&
                    tree_has(tree, target.text, NULL);
    if (!tree_has(tree, source.text, NULL)) {
        return is_there ? STATUS_OK : tree_remove(tree, target.text, error);
    }

    enum status status = tree_link(tree, source.text, target.text, error);
    if (status != STATUS_INVALID) {
        return status;
    }
    return is_there ? STATUS_OK : tree_copy(tree, source.text, tree, target.text, error);
}

static enum status remove_unlisted(const struct tree *tree, const struct generation *generation,
                                   struct error *error) {
    struct buffer numbers = {0};
    enum status status = file_family_list(&sstable_files, tree->filesystem, &numbers, error);
    for (size_t index = 0; status == STATUS_OK && index < BUFFER_COUNT(&numbers, uint64_t);
         index++) {
        uint64_t number = BUFFER_ITEMS(&numbers, uint64_t)[index];
        if (generation_find_file(generation, number) == NULL) {
            status = tree_remove(tree, file_family_path(&sstable_files, number).text, error);
        }
    }
    buffer_free(&numbers);
    return status;
}

enum status layout_top(struct backup_folder *folder, const struct generation *generation,
                       struct error *error) {
    const struct tree *tree = &folder->tree;
    struct filesystem *filesystem = tree->filesystem;
    enum status status = tree_make_folder(tree, ".", sstable_files.folder, error);
    if (status == STATUS_OK) {
        status = withdraw_top_if_rival(folder, generation, error);
    }
    for (size_t index = 0; status == STATUS_OK && index < generation_file_count(generation);
         index++) {
        status = place_at_top(folder, generation, generation_file(generation, index), error);
    }

    if (status == STATUS_OK) {
        status = filesystem->sync_folder(filesystem, sstable_files.folder, error);
    }
    if (status == STATUS_OK) {
        status = tree_store(tree, ".", MANIFEST_FILE, buffer_bytes(&generation->manifest), error);
    }
    if (status == STATUS_OK) {
        folder->top_number = generation->number;
        status = remove_unlisted(tree, generation, error);
    }
    return status == STATUS_OK ? filesystem->sync_folder(filesystem, sstable_files.folder, error)
                               : status;
}
