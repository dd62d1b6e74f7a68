CREATE TEMP TABLE project_folders (path, own_identity, identity, remote, inode, is_split);
CREATE TEMP TABLE project_merges (number, old, new, for_confined);
