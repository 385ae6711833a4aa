from box import sh


def acl(path):
    return sh(f"getfacl -cpE {path}").split()


def test_an_entry_is_set_and_removed_beside_the_others(box):
    sh("touch '/w/-a b'; ln '/w/-a b' /w/f; setfacl -m u:games:r /w/f")
    entry = {"acl_type": "user", "acl_name": "www-data"}
    box.converge("acl.present", "/w/-a b", perms="rw", **entry)
    assert acl("/w/f") == ["user::rw-", "user:games:r--", "user:www-data:rw-", "group::r--",
                           "mask::rw-", "other::r--"]
    assert box.converge("acl.present", "/w/f", perms=4, **entry)["old"]["perms"] == "rw-"
    assert box.state("acl.absent", "/w/f", test=True, **entry)["result"] is None
    assert "which was r--" in box.state("acl.absent", "/w/f", **entry)["comment"]
    assert acl("/w/f") == ["user::rw-", "user:games:r--", "group::r--", "mask::r--", "other::r--"]
    assert "no user 'nobody-here'" in box.fails(
        "acl.present", "/w/f", acl_type="user", acl_name="nobody-here", perms="r")
    assert "no permission" in box.fails("acl.present", "/w/f", perms="read", **entry)
    assert "no directory" in box.fails("acl.present", "/w/f", acl_type="d:u", perms="r")


def test_the_mask_gives_other_entries_no_more_than_the_change_needs(box):
    sh("touch /w/f; setfacl -m u:games:rwx,m::- /w/f")
    box.converge("acl.present", "/w/f", acl_type="user", acl_name="man", perms="r")
    assert "mask::r--" in acl("/w/f")
    result = box.state("acl.present", "/w/f", acl_type="user", acl_name="games", perms="rwx")
    assert "hides" in result["warnings"][0]


def test_recursion_follows_no_link_and_crosses_no_mount(box):
    sh("mkdir -p /w/d/sub /w/d/mnt; touch /w/d/sub/f /w/out; ln -s /w/out /w/d/link")
    entry = {"acl_type": "group", "acl_names": ["backup", 4242], "recurse": True}
    sh("mount -t tmpfs none /w/d/mnt")
    assert "/w/d/mnt is a mount" in box.fails("acl.list_present", "/w/d", perms="rX", **entry)
    assert len(acl("/w/d")) == 3
    sh("umount /w/d/mnt")
    box.converge("acl.list_present", "/w/d", perms="rX", **entry)
    assert "group:4242:r-x" in acl("/w/d/sub") and "group:backup:r--" in acl("/w/d/sub/f")
    assert len(acl("/w/out")) == 3
    box.state("acl.list_absent", "/w/d", **entry)
    assert "backup" not in sh("getfacl -Rp /w/d")


def test_the_functions_and_default_entries(box):
    box.call("acl.modfacl", "default:user", "games", "rw", "/w")
    sh("touch /w/new")
    assert "user:games:rw-" in acl("/w/new")
    assert box.call("acl.getfacl", "/w")["/w"]["defaults"]["user"][1] == {
        "games": {"octal": 6, "permissions": {"read": True, "write": True, "execute": False}}}
    box.call("acl.delfacl", "user", "games", "/w/new")
    assert "user:games:rw-" not in acl("/w/new")
    box.call("acl.wipefacls", "/w", "recursive=True")
    assert len(acl("/w")) == len(acl("/w/new")) == 3
