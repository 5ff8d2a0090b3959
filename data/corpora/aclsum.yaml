# ACLSum (Takeshita et al. 2024, MIT licence): 250 ACL papers with summaries that its authors'
# annotators wrote, read from the PyPI package of the same name.
package: aclsum
version: 0.1.2
