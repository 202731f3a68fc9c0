/* Who may use the files, and what root does in a directory that workers can write. */
#include "site.h"

#include <sys/stat.h>
#include <unistd.h>

static void assert_access(const struct site *site, const char *expected)
{
    ck_assert_str_eq(shell("stat -c '%%a %%g' '%s' '%s'-wal '%s'-shm '%s'-queue | sort -u",
                           site->path, site->path, site->path, site->path),
                     expected);
}

static void let_workers_in(void)
{
    need_root();
    shell("chmod 755 '%s' '%s/..'", test_directory(), test_directory());
}

START_TEST(without_a_group_the_files_are_private_whatever_the_umask)
{
    struct site site = {0};
    umask(0);
    site_open(&site);
    site_charge(&site, "ada", 1);
    assert_access(&site, test_format("600 %u", getegid()));
    ck_assert_str_eq(shell("stat -c %%a '%s/db'", test_directory()), "1700");
    shmrl_close(site.limiter);
}
END_TEST

static void charge(void *site, unsigned worker)
{
    (void)worker;
    site_charge(site, "ada", 1);
}

static void be_refused(void *site, unsigned worker)
{
    (void)worker;
    assert_unavailable(site_try(site, "ada"), "Permission denied");
    assert_contains(shmrl_last_error(), test_format("uid %d", STRANGER_UID));
}

static void apply_and_charge(void *context, unsigned worker)
{
    struct site site = *(const struct site *)context;
    assert_ok(shmrl_open_policy(site.policy, &site.limiter));
    site.rule = test_rule(site.limiter, "r");
    charge(&site, worker);
    shmrl_close(site.limiter);
}

START_TEST(root_and_its_workers_share_the_database)
{
    struct site site = {.group = WORKERS_GID};
    let_workers_in();
    site_open(&site);
    assert_access(&site, test_format("660 %d", WORKERS_GID));
    site_charge(&site, "ada", 1);
    run_as(WORKER_UID, WORKERS_GID, charge, &site);
    run_as(WORKER_UID, WORKERS_GID, apply_and_charge, &site);
    run_as(STRANGER_UID, STRANGER_UID, be_refused, &site);

    /* As the last to close the database, SQLite's own program takes two of the files with it. */
    ck_assert_str_eq(site_sql(&site, "SELECT count(*) FROM records"), "1");
    ck_assert_int_ne(access(site_file(&site, "-wal"), F_OK), 0);
    run_as(WORKER_UID, WORKERS_GID, charge, &site);
    run_as(STRANGER_UID, WORKERS_GID, charge, &site);
    assert_access(&site, test_format("660 %d", WORKERS_GID));
    ck_assert_uint_eq(site_used(&site, "ada"), 5);
    shmrl_close(site.limiter);
}
END_TEST

START_TEST(a_servers_group_is_given_afterwards_and_kept)
{
    struct site site = {0};
    let_workers_in();
    site_open(&site);
    assert_ok(shmrl_default_group(site.limiter, WORKERS_GID));
    run_as(WORKER_UID, WORKERS_GID, charge, &site);
    site_open(&site);
    assert_access(&site, test_format("660 %d", WORKERS_GID));
    shmrl_close(site.limiter);
}
END_TEST

START_TEST(a_store_that_is_degraded_gets_a_servers_group_too)
{
    struct site site = {0};
    let_workers_in();
    site_open(&site);
    shell("mv '%s' '%s.away'", site.path, site.path);
    assert_unavailable(site_try(&site, "ada"), "does not exist");
    shell("mv '%s.away' '%s'", site.path, site.path);
    assert_ok(shmrl_default_group(site.limiter, WORKERS_GID));
    run_as(WORKER_UID, WORKERS_GID, charge, &site);
    shmrl_close(site.limiter);
}
END_TEST

START_TEST(a_simulation_gives_the_files_to_its_policys_group_and_no_other)
{
    struct site site = {.group = _i == 0 ? 0 : WORKERS_GID};
    const char *expected = _i == 0 ? "600 0" : test_format("660 %d", WORKERS_GID);
    need_root();
    shmrl_policy *policy = test_load(site_write(&site));
    assert_ok(shmrl_simulate(policy, &(shmrl_apply_options){.with_stores = true}, &site.limiter));
    assert_access(&site, expected);
    assert_ok(shmrl_update(site.limiter, policy, NULL));
    assert_access(&site, expected);
    shmrl_policy_free(policy);
    shmrl_close(site.limiter);
}
END_TEST

START_TEST(a_directory_that_exists_is_left_as_it_is)
{
    struct site site = {.group = WORKERS_GID};
    need_root();
    shell("mkdir -m 755 '%s/db'", test_directory());
    site_open(&site);
    ck_assert_str_eq(shell("stat -c '%%a %%g' '%s/db'", test_directory()), "755 0");
    shmrl_close(site.limiter);
}
END_TEST

static const struct {
    const char *commands;
    const char *cause;
} plantings[] = {
    {"ln -s ../kept/file db/state.db", "symbolic link of uid 54321"},
    {"ln -s ../kept/new db/state.db", "symbolic link of uid 54321"},
    {"rmdir db && ln -s kept db", "symbolic link of uid 54321"},
    {"ln -s ../kept/file db/state.db-wal", "-wal file that is not a regular file"},
    {"ln -s ../kept/file db/state.db-shm", "-shm file that is not a regular file"},
    {"ln -s ../kept/file db/state.db-queue", "-queue file that is not a regular file"},
    {"ln kept/file db/state.db", "second hard link"},
    {"ln kept/file db/state.db-shm", "second hard link"},
    {"mkfifo db/state.db", "is not a regular file"},
    {"chmod 1777 db && touch db/state.db && chown 54321 db/state.db", "belongs to uid 54321"},
};

START_TEST(root_follows_nothing_that_a_worker_left)
{
    struct site site = {.group = WORKERS_GID};
    const char *look =
        test_format("cd '%s/kept' && stat -c '%%n %%a %%u %%g %%s' . *", test_directory());
    need_root();
    shell("cd '%s' && mkdir db kept && touch kept/file && %s && find . -type l -exec chown -h %d "
          "{} +",
          test_directory(), plantings[_i].commands, WORKER_UID);
    const char *before = shell("%s", look);
    assert_unavailable(shmrl_open_policy(site_write(&site), &site.limiter), plantings[_i].cause);
    ck_assert_str_eq(shell("%s", look), before);
}
END_TEST

START_TEST(ones_own_links_are_followed)
{
    struct site site = {0};
    shell("cd '%s' && mkdir real other && ln -s \"$PWD/real\" db && "
          "ln -s ../other/file real/state.db",
          test_directory());
    site_open(&site);
    site_charge(&site, "ada", 1);
    ck_assert_str_eq(shell("cd '%s/other' && echo *", test_directory()),
                     "file file-queue file-shm file-wal");
    shmrl_close(site.limiter);
}
END_TEST

/* SQLite would take it for the journal of a crashed writer, act on it, and remove it. */
START_TEST(a_rollback_journal_is_not_read)
{
    struct site site = {0};
    site_open(&site);
    const char *journal = test_write_file("db/state.db-journal", "not a journal");
    site_open(&site);
    site_charge(&site, "ada", 1);
    ck_assert_str_eq(shell("cat '%s'", journal), "not a journal");
    shmrl_close(site.limiter);
}
END_TEST

START_TEST(no_subject_or_key_is_in_the_files_or_an_error)
{
    const char *subject = "ada.lovelace@example.org";
    struct site site = {0};
    site_open(&site);
    site_charge(&site, subject, 2);
    assert_ok(shmrl_block(site.rule, subject, strlen(subject), 60000, NULL));
    for (int closed = 0; closed < 2; closed++) {
        const char *files = test_format("cat '%s'* | grep -a", site.path);
        shell("%s -q site:r:", files);
        shell("! %s -e lovelace -e site-key -e '%.20s'", files, SITE_KEY);
        site_open(&site);
    }
    const char *logged = "";
    shmrl_set_logger(keep_message, &logged);
    ck_assert_int_eq(unlink(site.path), 0);
    assert_unavailable(site_try(&site, subject), "does not exist");
    assert_contains(logged, "disk");
    ck_assert_ptr_null(strstr(test_format("%s %s", logged, shmrl_last_error()), "lovelace"));
    shmrl_close(site.limiter);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = TEST_SUITE(
        "access", without_a_group_the_files_are_private_whatever_the_umask,
        root_and_its_workers_share_the_database, a_servers_group_is_given_afterwards_and_kept,
        a_store_that_is_degraded_gets_a_servers_group_too, a_directory_that_exists_is_left_as_it_is,
        ones_own_links_are_followed, a_rollback_journal_is_not_read,
        no_subject_or_key_is_in_the_files_or_an_error);
    test_add_loop(suite, a_simulation_gives_the_files_to_its_policys_group_and_no_other, 2);
    test_add_loop(suite, root_follows_nothing_that_a_worker_left, TEST_COUNT(plantings));
    return suite;
}
